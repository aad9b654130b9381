// Keeps the page's address in step with the playground, and remembers in the tab what the address cannot.
import { loadFromTab, saveInTab } from "../tab-storage.js";
import { formatLink, type Link, parseLink } from "./link.js";

const STORAGE_KEY = "noclobber:anomalies:address";
/** Browsers limit how often an address may change. */
const WRITE_DELAY_MS = 100;

function currentFragment(): string {
  return location.hash.slice(1);
}

/** Whether this document came from a reload of the address that it has now. */
function isReloadedAddress(): boolean {
  const [navigation] = performance.getEntriesByType("navigation");
  return (
    navigation instanceof PerformanceNavigationTiming &&
    navigation.type === "reload" &&
    navigation.name === location.href
  );
}

export class Address {
  readonly #pathname = location.pathname;
  /** The fragment that was last put in the address, and the newest one, which may still be waiting for its turn. */
  readonly #fragments = loadFromTab(STORAGE_KEY, { written: "", newest: "" });
  #timer: ReturnType<typeof setTimeout> | undefined;

  /**
   * The state to open with. A reload uses the address from the moment it began, and so can miss the last change. So
   * after a reload the tab's newest state wins, except over a link that was cut short, which is never saved in the tab.
   */
  readAtStart(): Link | null {
    const link = this.read();
    const mayBeOutdated = isReloadedAddress() && link?.trace.kind !== "cut_short";
    return mayBeOutdated ? (parseLink(this.#fragments.newest) ?? link) : link;
  }

  /** The state that the address stands for. An address with none, as from the site's menu, stands for the tab's newest. */
  read(): Link | null {
    const link = parseLink(currentFragment());
    const isOurOwn = currentFragment() === this.#fragments.written;
    return link === null || isOurOwn ? parseLink(this.#fragments.newest) : link;
  }

  write(link: Link): void {
    this.#fragments.newest = formatLink(link);
    saveInTab(STORAGE_KEY, this.#fragments);
    this.cancelWrite();
    this.#timer = setTimeout(() => this.#flush(), WRITE_DELAY_MS);
  }

  cancelWrite(): void {
    clearTimeout(this.#timer);
  }

  /** The router changes the address before the playground leaves the screen. */
  isOnPlayground(): boolean {
    return location.pathname === this.#pathname;
  }

  #flush(): void {
    if (!this.isOnPlayground()) return;
    history.replaceState(history.state, "", `#${this.#fragments.newest}`);
    this.#fragments.written = this.#fragments.newest;
    saveInTab(STORAGE_KEY, this.#fragments);
  }
}
