import { now, startTimer, stopTimer, turnOfLoop } from "./host.js";
import { Outside } from "./outside.js";

/** Before the first verdict that nothing can go on, the wait is this many times longer. */
const LAST_CHANCE = 20;
const POLL_MS = 2;

/** How waits after a site have gone: the outside world answered once; all was quiet; or a timer ran on, to no end. */
type Experience = "answered" | "quiet" | "outlasted";

/** What `Patience` asks of a run. */
export interface Waiting {
  /** The last point of each task that waits for something other than a point. Null once the run has ended. */
  sites(): number[] | null;
  isStuck(): boolean;
}

/**
 * Tells a task that waits for the outside world, whose step must run to its end, from one that waits for another task,
 * which must be let run.
 *
 * Both are an unsettled promise. So it waits while timers or file requests are under way, and then for `patience` more,
 * since a socket gives no such sign. That last wait is skipped after a point where it has been tried, and never paid.
 */
export class Patience {
  readonly outside = new Outside();
  readonly #milliseconds: number;
  readonly #longest: number;
  readonly #seen = new Map<number, Experience>();
  #hasGivenLastChance = false;
  #wake: (() => void) | null = null;
  #isWaiting = false;

  /** `longest` bounds the wait for a timer while another task could run: it may be a heartbeat, or a guard. */
  constructor(milliseconds: number, longest: number) {
    this.#longest = longest;
    this.#milliseconds = milliseconds;
  }

  /** Says that a task has moved on from `site`. If that was during a wait, no other task can have caused it. */
  moved(site: number): void {
    if (!this.#isWaiting) return;
    this.#seen.set(site, "answered");
    this.#wake?.();
  }

  /** Resolves when the outside world has nothing more to do for the run. */
  async settle(run: Waiting): Promise<void> {
    this.#isWaiting = true;
    try {
      await this.#wait(run);
    } finally {
      this.#isWaiting = false;
    }
  }

  async #wait(run: Waiting): Promise<void> {
    const start = now();
    let quietSince = start;
    for (;;) {
      await turnOfLoop();
      const sites = run.sites();
      if (sites === null) return;
      const isStuck = run.isStuck();
      if (!isStuck && sites.every((site) => this.#seen.get(site) === "outlasted")) return;
      if (this.outside.isBusy) {
        quietSince = now();
        if (!isStuck && quietSince - start > this.#longest) return this.#note(sites, "outlasted");
      } else if (now() - quietSince >= this.#waitFor(sites, isStuck)) {
        this.#hasGivenLastChance ||= isStuck && sites.length > 0;
        return this.#note(sites, "quiet");
      }
      await this.#nap();
    }
  }

  #note(sites: readonly number[], experience: Experience): void {
    for (const site of sites) if (this.#seen.get(site) !== "answered") this.#seen.set(site, experience);
  }

  /** Resolves once no wait is under way, and so no timer of ours is left. */
  async idle(): Promise<void> {
    this.#wake?.();
    while (this.#isWaiting) await turnOfLoop();
  }

  #waitFor(sites: readonly number[], isStuck: boolean): number {
    if (isStuck && sites.length > 0 && !this.#hasGivenLastChance) return LAST_CHANCE * this.#milliseconds;
    return sites.every((site) => (this.#seen.get(site) ?? "answered") !== "answered") ? 0 : this.#milliseconds;
  }

  async #nap(): Promise<void> {
    let timer: ReturnType<typeof startTimer> | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = startTimer(resolve, POLL_MS);
    });
    stopTimer(timer);
    this.#wake = null;
  }
}
