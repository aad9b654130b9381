// One pass: scan, plan and act, in rounds, until nothing is left or nothing more can be done.
import { hashOf } from "./bytes.js";
import { explained } from "./errors.js";
import { agreed, type BaseChange, Executor } from "./executor.js";
import { checkDeletes, markerMissing } from "./guards.js";
import { identify, type Trees } from "./identify.js";
import { inLanes, retrying, type Sleep } from "./pace.js";
import { isConflictCopy } from "./plan/names.js";
import { ORDER, planWith, type Rules } from "./plan/plan.js";
import { type Action, otherThan, type Plan, SIDES, type SideName } from "./plan/trees.js";
import { addToReport, emptyReport, type Progress, type Report } from "./report.js";
import type { Abilities, Side } from "./side.js";
import type { BaseItem } from "./state.js";
import { type Excludes, type FileNode, isEntered, survey } from "./survey.js";

/** A file that changes in every one of these rounds is reported, and left for the next pass. */
const MAX_ROUNDS = 8;
/** Larger files go two at a time, which keeps memory flat. */
const [SMALL_BYTES, LARGE_LANES] = [2 ** 20, 2];
/** The base is saved after this many changes, so that a killed pass has little to read again. */
const CHECKPOINT = 10_000;
/** After this many files in a row find no server, the rest are not tried. */
const MAX_UNREACHABLE = 3;

export interface PassSetup {
  readonly sides: Record<SideName, Side>;
  readonly abilities: Record<SideName, Abilities>;
  /** What the remote must show, unless this is a dry run before any real one. */
  readonly marker: string | null;
  readonly base: Map<string, BaseItem>;
  /** Null in a dry run. */
  readonly commit: ((changes: readonly BaseChange[]) => void) | null;
  /** Throws if the local root has gone. */
  readonly checkLocal: () => void;
  readonly excludes: Excludes;
  readonly allowMassDelete: boolean;
  readonly keepsVersions: boolean;
  readonly rules: Rules;
  readonly sleep: Sleep;
  readonly signal: AbortSignal | undefined;
  readonly onProgress: ((progress: Progress) => void) | undefined;
}

export class Pass {
  readonly #setup: PassSetup;
  readonly #report = emptyReport();
  readonly #progress: Progress = { files: 0, total_files: 0, bytes: 0, total_bytes: 0 };
  #unsaved: BaseChange[] = [];
  #saved: Promise<void> = Promise.resolve();
  #unreachable = 0;

  constructor(setup: PassSetup) {
    this.#setup = setup;
  }

  async run(): Promise<Report> {
    const report = this.#report;
    for (let round = 1; ; round++) {
      // What failed in the last round is tried again in this one.
      [report.errors, report.skipped] = [[], []];
      const done = report.actions.length;
      const { trees, plan } = await this.#look();
      if (this.#setup.commit === null) for (const action of plan.actions) addToReport(report, action);
      else await this.#act(trees, plan.actions).finally(() => this.#save());

      const hasMore = plan.partial && report.actions.length > done;
      const isOver = !hasMore && !report.errors.some(({ code }) => code === "changed");
      if (isOver || this.#setup.commit === null || this.#unreachable >= MAX_UNREACHABLE)
        return this.#finish(trees, done);
      if (round < MAX_ROUNDS) continue;
      if (report.errors.length === 0)
        report.errors.push({ path: "", code: "changed", message: "Files kept changing during the pass. Sync again." });
      return this.#finish(trees, done);
    }
  }

  /** `trees` are from before the actions from `first` on. */
  #finish(trees: Trees, first: number): Report {
    const copies = new Set([...trees.local.keys()].filter(isConflictCopy));
    for (const action of this.#report.actions.slice(first).filter(({ side }) => side === "local")) {
      if (action.type === "delete" || action.type === "move") copies.delete(action.path);
      const made = "to" in action ? action.to : action.type === "copy" ? action.path : "";
      if (isConflictCopy(made)) copies.add(made);
    }
    return { ...this.#report, unresolved: [...copies].sort() };
  }

  #retrying<T>(action: () => Promise<T>): Promise<T> {
    return retrying(action, this.#setup.sleep, this.#setup.signal);
  }

  #fail(path: string, error: unknown): void {
    this.#setup.signal?.throwIfAborted();
    const { code, message } = explained(error);
    this.#report.errors.push({ path, code, message });
    if (code === "unreachable") this.#unreachable++;
  }

  /** One bad file does not stop the rest. Returns whether it went well. */
  async #attempt(path: string, work: () => Promise<void>): Promise<boolean> {
    if (this.#unreachable >= MAX_UNREACHABLE) return false;
    try {
      await this.#retrying(work);
      this.#unreachable = 0;
      return true;
    } catch (error) {
      this.#fail(path, error);
      return false;
    }
  }

  async #bySize<Item>(
    items: readonly Item[],
    sizeOf: (item: Item) => number,
    work: (item: Item) => Promise<void>,
  ): Promise<void> {
    const { local, remote } = this.#setup.sides;
    await inLanes(
      items.filter((item) => sizeOf(item) <= SMALL_BYTES),
      Math.min(local.concurrency, remote.concurrency),
      work,
    );
    await inLanes(
      items.filter((item) => sizeOf(item) > SMALL_BYTES),
      LARGE_LANES,
      work,
    );
  }

  async #look(): Promise<{ trees: Trees; plan: Plan }> {
    const { sides, abilities, base, excludes, marker, rules, signal } = this.#setup;
    const trees = {} as Trees;
    const frozen = new Set<string>();
    for (const side of SIDES) {
      const entries = await this.#retrying(() => sides[side].list((name) => isEntered(excludes, name)));
      const found = survey(entries, side, excludes, abilities[side].hasModes);
      trees[side] = found.tree;
      for (const path of found.frozen) frozen.add(path);
      for (const skip of found.skipped) this.#report.skipped.push(skip);
      for (const [path, error] of found.failures) this.#fail(path, error);
    }
    // After the listing, since a drive that went away meanwhile would have looked empty.
    this.#setup.checkLocal();
    if (marker !== null && !(await this.#retrying(() => sides.remote.markers())).includes(marker))
      throw markerMissing(sides.remote.location);

    for (const side of SIDES) {
      const read = async ({ entry }: FileNode): Promise<string> =>
        hashOf(sides[side].read(entry), () => signal?.throwIfAborted());
      await this.#bySize(
        identify(trees, side, base, frozen),
        ([, node]) => node.entry.size,
        async ([path, node]) => {
          const hash = async (): Promise<void> => {
            node.hash = await read(node);
          };
          if (!(await this.#attempt(path, hash))) frozen.add(path);
        },
      );
    }
    const traitsOf = (side: SideName): object => ({
      ...abilities[side],
      refuses: (path: string) => sides[side].refuses(path),
    });
    const plan = planWith(
      { ...trees, base, frozen, traits: { local: traitsOf("local"), remote: traitsOf("remote") } },
      rules,
    );
    if (!this.#setup.allowMassDelete) checkDeletes(plan.actions, base, sides);
    for (const skip of plan.skipped) this.#report.skipped.push(skip);
    return { trees, plan };
  }

  /** Files that were read and found unchanged need not be read again. */
  #renewTokens(trees: Trees): void {
    for (const [path, known] of this.#setup.base) {
      const [local, remote] = [trees.local.get(path), trees.remote.get(path)];
      if (known.kind !== "file" || local?.kind !== "file" || remote?.kind !== "file") continue;
      if (local.hash !== known.hash || remote.hash !== known.hash) continue;
      if (local.entry.token === known.local && remote.entry.token === known.remote) continue;
      const renewed = { ...agreed(local, remote), executable: known.executable };
      if (renewed.local !== known.local || renewed.remote !== known.remote) this.#unsaved.push([path, renewed]);
    }
  }

  async #act(trees: Trees, actions: readonly Action[]): Promise<void> {
    const executor = new Executor({ ...this.#setup, trees });
    const sizeOf = (action: Action): number => {
      const source =
        "side" in action
          ? trees[action.type === "copy" ? otherThan(action.side) : action.side].get(action.path)
          : undefined;
      return source?.kind === "file" ? source.entry.size : 0;
    };
    const perform = (action: Action): Promise<void> => this.#perform(executor, action);
    const copies = actions.filter(({ type }) => type === "copy");
    this.#progress.total_files = this.#progress.files + copies.length;
    this.#progress.total_bytes = copies.reduce((sum, action) => sum + sizeOf(action), this.#progress.bytes);

    this.#renewTokens(trees);
    for (const type of ORDER) {
      const phase = actions.filter((action) => action.type === type);
      // A path that the plan forgets must stay so, whatever happens after a delete.
      if (type === "delete" && phase.length > 0) await this.#save();
      await (type.endsWith("folder") ? inLanes(phase, 1, perform) : this.#bySize(phase, sizeOf, perform));
    }
  }

  async #perform(executor: Executor, action: Action): Promise<void> {
    const { signal, onProgress } = this.#setup;
    const progress = this.#progress;
    let counted = 0;
    const onBytes = (count: number): void => {
      signal?.throwIfAborted();
      counted += count;
      progress.bytes += count;
      onProgress?.({ ...progress });
    };
    const isDone = await this.#attempt(action.path, async () => {
      progress.bytes -= counted;
      counted = 0;
      const changes = await executor.perform(action, onBytes);
      this.#unsaved.push(...changes);
    });
    if (!isDone) return;
    addToReport(this.#report, action);
    if (action.type === "copy") onProgress?.({ ...progress, files: ++progress.files });
    if (this.#unsaved.length >= CHECKPOINT) await this.#save();
  }

  /** The base must never be ahead of the bytes, or a power cut would read as a delete. */
  #save(): Promise<void> {
    const { sides, base, commit } = this.#setup;
    const changes = this.#unsaved;
    this.#unsaved = [];
    this.#saved = this.#saved.then(async () => {
      if (changes.length === 0) return;
      for (const side of SIDES) await sides[side].flush?.();
      commit?.(changes);
      for (const [path, item] of changes) item === null ? base.delete(path) : base.set(path, item);
    });
    return this.#saved;
  }
}
