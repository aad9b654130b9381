import type { Moment } from "../scheduler/choice.js";

/** The start of a schedule that has been run. */
interface Prefix {
  readonly parent: Prefix | null;
  readonly next: Prefix[];
  signature?: number;
  /** How many of its options still lead to a schedule that has not been run. */
  open?: number;
}

const MAX_PREFIXES = 20_000;
const END = 0;

/**
 * The schedules that a sampling search has run, as a tree of bounded size. It keeps the search from running one twice
 * while another is left, and notices a scenario that answers the same choices differently.
 */
export class Visited {
  readonly #root: Prefix = { parent: null, next: [] };
  #size = 0;
  #at: Prefix | undefined;

  restart(): void {
    this.#at = this.#root;
  }

  /** The options that lead somewhere new; or all, if none does; or null, if they were others last time. */
  fresh<Option>(options: readonly Option[], { signature }: Moment): readonly Option[] | null {
    const prefix = this.#at;
    if (prefix === undefined) return options;
    prefix.signature ??= signature;
    prefix.open ??= options.length;
    if (prefix.signature !== signature) return null;
    if (prefix.open === 0 || prefix.open === options.length) return options;
    return options.filter((_, index) => prefix.next[index]?.open !== 0);
  }

  take(option: number): void {
    const parent = this.#at;
    if (parent === undefined) return;
    if (parent.next[option] === undefined && this.#size++ < MAX_PREFIXES) parent.next[option] = { parent, next: [] };
    this.#at = parent.next[option];
  }

  /** Marks the end of a run. Returns false if an earlier run went on from here. */
  finish(): boolean {
    const last = this.#at;
    if (last === undefined) return true;
    if (last.signature !== undefined) return last.signature === END;
    last.signature = END;
    last.open = 0;
    for (let prefix = last; prefix.open === 0 && prefix.parent !== null; prefix = prefix.parent) {
      prefix.parent.open = (prefix.parent.open ?? 0) - 1;
    }
    return true;
  }
}
