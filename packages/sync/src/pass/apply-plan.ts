// The second half of a round: carries out a plan, and updates the base to match.
import { forEachConcurrently } from "../concurrency.js";
import { ACTION_ORDER } from "../plan/plan.js";
import { type Action, isWithin, otherSide, SIDES, targetPath } from "../plan/trees.js";
import type { Progress } from "../report.js";
import type { BaseChange } from "../state.js";
import { baseFileFor, Executor } from "./executor.js";
import { MAX_BUFFERED_CHARS } from "./merges.js";
import type { RoundPlan } from "./plan-round.js";
import type { PassSetup } from "./setup.js";
import type { Trees } from "./tree.js";
import type { WorkPool } from "./work-pool.js";

/** The base is saved after this many changes, so that a killed pass has little to read again. */
const CHECKPOINT_CHANGES = 10_000;

/** Stores the new tokens of files that were read and found unchanged, so that the next pass need not read them. */
function renewedTokens({ base }: PassSetup, trees: Trees): BaseChange[] {
  const changes: BaseChange[] = [];
  for (const [path, baseItem] of base) {
    const local = trees.local.get(path);
    const remote = trees.remote.get(path);
    if (baseItem.kind !== "file" || local?.kind !== "file" || remote?.kind !== "file") continue;
    if (local.entry.token === baseItem.local && remote.entry.token === baseItem.remote) continue;
    if (local.hash !== baseItem.hash || remote.hash !== baseItem.hash) continue;
    const renewed = { ...baseFileFor(local, remote), executable: baseItem.executable };
    if (renewed.local !== baseItem.local || renewed.remote !== baseItem.remote) changes.push([path, renewed]);
  }
  return changes;
}

export class PlanApplier {
  readonly #setup: PassSetup;
  readonly #trees: Trees;
  readonly #pool: WorkPool;
  readonly #progress: Progress;
  readonly #executor: Executor;
  readonly #done: Action[] = [];
  /** The folders that could not be made with the right permissions. Nothing is written into them. */
  readonly #failedFolders = new Set<string>();
  #unsaved: BaseChange[];
  #unsavedChars = 0;
  #lastSave: Promise<void> = Promise.resolve();

  constructor(setup: PassSetup, roundPlan: RoundPlan, pool: WorkPool, progress: Progress) {
    this.#setup = setup;
    this.#trees = roundPlan.trees;
    this.#pool = pool;
    this.#progress = progress;
    this.#executor = new Executor(setup, roundPlan);
    this.#unsaved = renewedTokens(setup, roundPlan.trees);
  }

  /** Returns the actions that succeeded. */
  async run(actions: readonly Action[]): Promise<Action[]> {
    const progress = this.#progress;
    const copies = actions.filter(({ type }) => type === "copy");
    const sizeOf = (action: Action): number => this.#sizeOf(action);
    const perform = (action: Action): Promise<void> => this.#perform(action);
    progress.total_files = progress.files + copies.length;
    progress.total_bytes = copies.reduce((sum, action) => sum + sizeOf(action), progress.bytes);
    try {
      for (const type of ACTION_ORDER) {
        const phase = actions.filter((action) => action.type === type);
        // The paths that the plan forgets are saved before any delete, so that a kill cannot leave them in the base.
        if (type === "delete" && phase.length > 0) await this.#checkpoint();
        // Folders go one at a time, since a parent has to be made before its children and removed after them.
        if (type.endsWith("folder")) await forEachConcurrently(phase, 1, perform);
        else await this.#pool.forEachBySize(phase, sizeOf, perform);
      }
      return this.#done;
    } finally {
      await this.#checkpoint();
    }
  }

  #sizeOf(action: Action): number {
    const side = "side" in action ? action.side : "local";
    const source = this.#trees[action.type === "copy" ? otherSide(side) : side].get(action.path);
    return source?.kind === "file" ? source.entry.size : 0;
  }

  async #perform(action: Action): Promise<void> {
    if (isWithin(this.#failedFolders, targetPath(action))) return;
    const { signal, onProgress } = this.#setup;
    const progress = this.#progress;
    let countedBytes = 0;
    const onBytes = (count: number): void => {
      signal?.throwIfAborted();
      countedBytes += count;
      progress.bytes += count;
      onProgress?.({ ...progress });
    };
    const isDone = await this.#pool.tryPath(action.path, async () => {
      // A retry starts the transfer again, so the bytes of the failed try do not count.
      progress.bytes -= countedBytes;
      countedBytes = 0;
      const changes = await this.#executor.perform(action, onBytes);
      this.#unsaved.push(...changes);
      for (const [, , texts] of changes) this.#unsavedChars += texts?.ancestor?.length ?? 0;
    });
    if (!isDone && action.type === "make_folder") this.#failedFolders.add(action.path);
    if (!isDone) return;
    this.#done.push(action);
    if (action.type === "copy") {
      progress.files++;
      onProgress?.({ ...progress });
    }
    if (this.#unsaved.length >= CHECKPOINT_CHANGES || this.#unsavedChars >= MAX_BUFFERED_CHARS)
      await this.#checkpoint();
  }

  /**
   * Flushes both sides, and then saves the base. If the base were ahead of the disk, a file lost in a power cut would
   * look deleted.
   */
  #checkpoint(): Promise<void> {
    const { sides, base, commit } = this.#setup;
    const changes = this.#unsaved;
    this.#unsaved = [];
    this.#unsavedChars = 0;
    this.#lastSave = this.#lastSave.then(async () => {
      if (changes.length === 0) return;
      await forEachConcurrently(SIDES, SIDES.length, async (side) => sides[side].flush?.());
      commit?.(changes);
      for (const [path, item] of changes) {
        if (item === null) base.delete(path);
        else base.set(path, item);
      }
    });
    return this.#lastSave;
  }
}
