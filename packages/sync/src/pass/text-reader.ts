// Reads the text of a round's files, and says what the state should remember of it.
import { collectBytes, hashOf } from "../bytes.js";
import { changedError } from "../errors.js";
import { isConflictCopy, withoutConflictMark } from "../plan/names.js";
import { otherSide, type SideName } from "../plan/trees.js";
import { decodeText } from "../text/decode.js";
import { type History, historyAfterReplacement } from "../text/history.js";
import type { TextChanges } from "../text/store.js";
import type { PassSetup } from "./setup.js";
import type { FileNode, Trees } from "./tree.js";

/** The largest file that is merged. */
export const MAX_MERGED_BYTES = 8 * 2 ** 20;
/** Without merging, texts are still kept for `resolve` and to notice stale edits, but only small ones and not too many. */
const MAX_UNMERGED_BYTES = 2 ** 18;
const MAX_UNMERGED_TOTAL_BYTES = 2 ** 28;

export class TextReader {
  /** The paths that have a history on some side. */
  readonly pathsWithHistory: ReadonlySet<string>;
  readonly #setup: PassSetup;
  readonly #trees: Trees;
  readonly #isOnlyClient: boolean;
  #bytesLeft: number;

  constructor(setup: PassSetup, trees: Trees, isOnlyClient: boolean) {
    this.#setup = setup;
    this.#trees = trees;
    this.#isOnlyClient = isOnlyClient;
    this.pathsWithHistory = setup.textStore?.pathsWithHistory() ?? new Set();
    this.#bytesLeft = MAX_UNMERGED_TOTAL_BYTES - (setup.textStore?.bytesUsed() ?? 0);
  }

  /**
   * Whether the state should keep a file's text. Without merging, a yes for a new file is charged to the budget of
   * bytes.
   */
  shouldKeep(path: string, { entry }: FileNode): boolean {
    const { merges, keepsVersions, base } = this.#setup;
    if (merges) return entry.size <= MAX_MERGED_BYTES;
    if (!keepsVersions || entry.size > MAX_UNMERGED_BYTES) return false;
    if (base.has(path)) return true;
    this.#bytesLeft -= entry.size;
    return this.#bytesLeft >= 0;
  }

  /** The text of a path's base. Undefined if it was not kept, and null if it is not text. */
  ancestor(path: string): string | null | undefined {
    const baseItem = this.#setup.base.get(path);
    return baseItem?.kind === "file" ? this.#setup.textStore?.ancestor(path, baseItem.hash) : undefined;
  }

  /**
   * The text that a side holds at a path, or null if it is not text or is not to be kept. A file that is read gets its
   * hash.
   */
  async read(side: SideName, path: string): Promise<string | null> {
    const node = this.#trees[side].get(path);
    if (node?.kind !== "file" || !this.shouldKeep(path, node)) return null;
    const kept = this.#setup.textStore?.ancestor(path, node.hash);
    if (kept !== undefined) return kept;
    const bytes = await collectBytes(this.#setup.sides[side].read(node.entry));
    const hash = await hashOf([bytes]);
    // Until a file is hashed, its `hash` is the name of its side.
    const wasHashed = node.hash !== side;
    // A file that is too new for its token to be trusted can have changed since it was hashed.
    if (bytes.length !== node.entry.size || (wasHashed && hash !== node.hash)) throw changedError(node.entry.name);
    node.hash = hash;
    return decodeText(bytes);
  }

  history(path: string, side: SideName): History | null {
    if (!this.pathsWithHistory.has(path) || !this.#tracksHistory(side)) return null;
    return this.#setup.textStore?.history(path, side) ?? null;
  }

  /**
   * A side's history once a pass has put `after` in place of `before`. The two are equal if the pass wrote nothing
   * there.
   */
  historyAfter(path: string, side: SideName, before: string | null, after: string): History | null {
    const history = this.history(path, side);
    if (before === after) return history?.texts.at(-1) === after ? history : null;
    return this.#tracksHistory(side) ? historyAfterReplacement(history, before, after) : null;
  }

  /**
   * What the state should store for a copy that put `after` in place of `before`. `after` is undefined if the text was
   * not gathered.
   */
  changesAfterCopy(to: SideName, path: string, before: string | null, after: string | null | undefined): TextChanges {
    const isNewConflictCopy = to === "local" && isConflictCopy(path) && !this.#setup.base.has(path);
    const conflict = isNewConflictCopy
      ? { copy: path, path: withoutConflictMark(path), isLocalVersion: false, ancestor: null }
      : undefined;
    if (before === null && !this.pathsWithHistory.has(path)) return { ancestor: after, conflict };
    if (typeof after !== "string") return { ancestor: after, conflict, histories: { local: null, remote: null } };
    const histories = {
      [to]: this.historyAfter(path, to, before, after),
      [otherSide(to)]: this.historyAfter(path, otherSide(to), after, after),
    };
    return { ancestor: after, conflict, histories };
  }

  /**
   * An edit on a shared remote most likely comes from another client, which has already checked it for staleness. A
   * second check would undo a removal that its user had confirmed by making it twice.
   */
  #tracksHistory(side: SideName): boolean {
    return side === "local" || this.#isOnlyClient;
  }
}
