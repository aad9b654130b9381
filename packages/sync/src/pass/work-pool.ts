import { forEachConcurrently } from "../concurrency.js";
import { toUserError } from "../errors.js";
import { SIDES } from "../plan/trees.js";
import type { Report } from "../report.js";
import { withRetries } from "../retry.js";
import type { PassSetup } from "./setup.js";
import type { Trees } from "./tree.js";

/** The larger the files, the fewer at once, which keeps memory flat. */
const SIZE_CLASSES = [
  { maxBytes: 2 ** 15, concurrency: Infinity },
  { maxBytes: 2 ** 20, concurrency: 64 },
  { maxBytes: Infinity, concurrency: 2 },
];
/** After this many files in a row find no server, the rest are not tried. */
const MAX_UNREACHABLE = 3;

/**
 * Runs one round's work on its files: several at once, with retries, and without letting one bad file stop the rest.
 */
export class WorkPool {
  readonly errors: Report["errors"] = [];
  readonly #setup: PassSetup;
  #unreachableInARow = 0;

  constructor(setup: PassSetup) {
    this.#setup = setup;
  }

  get hasGivenUp(): boolean {
    return this.#unreachableInARow >= MAX_UNREACHABLE;
  }

  retry<T>(action: () => Promise<T>): Promise<T> {
    return withRetries(action, this.#setup.sleep, this.#setup.signal);
  }

  recordError(path: string, error: unknown): void {
    this.#setup.signal?.throwIfAborted();
    const { code, message } = toUserError(error);
    this.errors.push({ path, code, message });
    if (code === "remote_unreachable") this.#unreachableInARow++;
  }

  /** Does the work for one path, with retries, and returns whether it succeeded. A failure is added to `errors`. */
  async tryPath(path: string, work: () => Promise<void>): Promise<boolean> {
    if (this.hasGivenUp) return false;
    try {
      await this.retry(work);
      this.#unreachableInARow = 0;
      return true;
    } catch (error) {
      this.recordError(path, error);
      return false;
    }
  }

  /** As `forEachBySize`, for paths whose file may be read on either side. */
  forEachPath(trees: Trees, paths: readonly string[], work: (path: string) => Promise<void>): Promise<void> {
    const sizeOf = (path: string): number => {
      const nodes = SIDES.map((side) => trees[side].get(path));
      return Math.max(...nodes.map((node) => (node?.kind === "file" ? node.entry.size : 0)));
    };
    return this.forEachBySize(paths, sizeOf, work);
  }

  async forEachBySize<Item>(
    items: readonly Item[],
    sizeOf: (item: Item) => number,
    work: (item: Item) => Promise<void>,
  ): Promise<void> {
    const { local, remote } = this.#setup.sides;
    // A server may give no size. Such a file, whose size is NaN, counts as small.
    const classOf = (item: Item): unknown => SIZE_CLASSES.find(({ maxBytes }) => !(sizeOf(item) > maxBytes));
    for (const sizeClass of SIZE_CLASSES) {
      const members = items.filter((item) => classOf(item) === sizeClass);
      await forEachConcurrently(members, Math.min(sizeClass.concurrency, local.concurrency, remote.concurrency), work);
    }
  }
}
