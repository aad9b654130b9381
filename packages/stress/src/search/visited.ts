import type { DecisionState } from "../scheduler/choice.js";

/** A node of the tree: the first choices of one or more schedules that have been run. */
interface Prefix {
  readonly parent: Prefix | null;
  readonly children: Prefix[];
  signature?: number;
  /** How many of the options here still lead to a schedule that has not been run. */
  unexploredCount?: number;
}

const MAX_PREFIXES = 20_000;
/** The signature of a prefix at which a run ended. */
const END_SIGNATURE = 0;

/**
 * The schedules that a sampling search has run, as a tree of bounded size. It keeps the search from running one twice
 * while another is left, and notices a scenario that answers the same choices differently.
 */
export class VisitedSchedules {
  readonly #root: Prefix = { parent: null, children: [] };
  #size = 0;
  /** Where the current run is in the tree. Undefined once it has left the part that is stored. */
  #current: Prefix | undefined;

  restart(): void {
    this.#current = this.#root;
  }

  /**
   * Returns the options that lead to a new schedule, or all if none does. Returns null if an earlier run was offered
   * other options here.
   */
  unexploredOptions<Option>(options: readonly Option[], { signature }: DecisionState): readonly Option[] | null {
    const prefix = this.#current;
    if (prefix === undefined) return options;
    prefix.signature ??= signature;
    prefix.unexploredCount ??= options.length;
    if (prefix.signature !== signature) return null;
    if (prefix.unexploredCount === 0 || prefix.unexploredCount === options.length) return options;
    return options.filter((_, index) => prefix.children[index]?.unexploredCount !== 0);
  }

  /** Moves down the tree, by the index of the option that was chosen. */
  take(option: number): void {
    const parent = this.#current;
    if (parent === undefined) return;
    if (parent.children[option] === undefined && this.#size < MAX_PREFIXES) {
      parent.children[option] = { parent, children: [] };
      this.#size++;
    }
    this.#current = parent.children[option];
  }

  /** Marks the end of a run. Returns false if an earlier run went on from here. */
  finish(): boolean {
    const last = this.#current;
    if (last === undefined) return true;
    if (last.signature !== undefined) return last.signature === END_SIGNATURE;
    last.signature = END_SIGNATURE;
    last.unexploredCount = 0;
    for (let prefix = last; prefix.unexploredCount === 0 && prefix.parent !== null; prefix = prefix.parent) {
      prefix.parent.unexploredCount = (prefix.parent.unexploredCount ?? 0) - 1;
    }
    return true;
  }
}
