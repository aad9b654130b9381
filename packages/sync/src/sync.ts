import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { BOOLEAN, CALLBACK, checkOptions, invalidOption, NOT_NEGATIVE, OBJECT, STRING } from "@noclobber/errors";
import { shortHash } from "./bytes.js";
import { type Engine, type PassOptions, runPass, type StateStore } from "./engine.js";
import { NoclobberError } from "./errors.js";
import { excludesOf, excludesWithGit } from "./excludes.js";
import { PRIVATE_FOLDER } from "./modes.js";
import type { Report } from "./report.js";
import type { Side } from "./side.js";
import { existingFolder, FolderSide, placeOf, STATES } from "./sides/folder/folder.js";
import { State } from "./state.js";
import { startWatcher, type Watcher, type WatchOptions } from "./watch.js";

declare const opaque: unique symbol;

/** What `folder`, `ssh`, `s3` and `webdav` return. */
export interface Remote {
  /** Where it is, with no credentials. */
  readonly location: string;
  readonly [opaque]: true;
}

export function asRemote(side: Side): Remote {
  return side as unknown as Remote;
}

/** Options of `openSync`. */
export interface SyncOptions {
  /** A folder that exists. The state and the kept versions go in its `.noclobber`. */
  local: string;
  remote: Remote;
  /** Patterns as in `.gitignore`, after those in the folder's `.noclobberignore`. */
  exclude?: readonly string[] | undefined;
  /** Also leaves out what git ignores. */
  gitignore?: boolean | undefined;
  /** Merges two edits of a text file, and makes a conflict copy only if they clash. */
  merge?: boolean | undefined;
  /** Syncs even with a side that cannot make its writes conditional. */
  allowUnsafe?: boolean | undefined;
  /** How long replaced and deleted files are kept. Default 30. */
  keepDays?: number | undefined;
}

function storeAt(file: string): StateStore {
  return {
    open(mayCreate) {
      if (mayCreate) mkdirSync(dirname(file), { recursive: true, mode: PRIVATE_FOLDER });
      return mayCreate || existsSync(file) ? new State(file) : null;
    },
    release: (state) => state.close(),
    discard() {
      for (const ending of ["-journal", ""]) rmSync(file + ending, { force: true });
    },
  };
}

function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

function refuseNesting(local: string, remote: string | null | undefined): void {
  if (typeof remote !== "string") return;
  const [outer, inner] = [local, remote].map((path) => join(realPath(path), sep)).sort((a, b) => a.length - b.length);
  if (!inner?.startsWith(outer as string)) return;
  throw new NoclobberError(
    "invalid_option",
    `${local} and ${remote} are the same folder, or one is inside the other. Choose two that are apart.`,
  );
}

/** A local folder and its remote. */
export class Sync {
  readonly #engine: Engine;
  readonly #watchers: Watcher[] = [];
  #last: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  /** @internal */
  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Runs one pass, after any that is running. It throws at a safety stop, or if a side cannot be listed. */
  async once(options: PassOptions = {}): Promise<Report> {
    checkOptions("once()", options, {
      dryRun: BOOLEAN,
      allowMassDelete: BOOLEAN,
      reset: BOOLEAN,
      signal: OBJECT,
      onProgress: CALLBACK,
    });
    this.#refuseIfClosed();
    const pass = this.#last.then(() => runPass(this.#engine, options));
    this.#last = pass.catch(() => {});
    return pass;
  }

  /** Runs a pass now, and whenever either side may have changed. */
  watch(options: WatchOptions = {}): Watcher {
    checkOptions("watch()", options, { onPass: CALLBACK, onError: CALLBACK, interval: NOT_NEGATIVE });
    this.#refuseIfClosed();
    const watcher = startWatcher(this.#engine, (signal) => this.once({ signal }), options);
    this.#watchers.push(watcher);
    return watcher;
  }

  /** Stops its watchers, waits for the pass that is running, and ends an ssh connection. Between passes it holds no lock. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#watchers.map((watcher) => watcher.close()), this.#last]);
    await this.#engine.sides.remote.disconnect?.();
  }

  #refuseIfClosed(): void {
    if (this.#isClosed) throw new NoclobberError("closed", "This sync has been closed. Open it again.");
  }
}

export function engineOf(options: SyncOptions): Engine {
  checkOptions("openSync()", options, {
    local: STRING,
    remote: OBJECT,
    exclude: OBJECT,
    gitignore: BOOLEAN,
    merge: BOOLEAN,
    allowUnsafe: BOOLEAN,
    keepDays: NOT_NEGATIVE,
  });
  const { exclude = [], gitignore = false, merge = false, allowUnsafe = false, keepDays = 30 } = options;
  const remote = options.remote as unknown as Side;
  if (typeof remote?.markers !== "function")
    throw new NoclobberError("invalid_option", "remote must be what folder(), ssh(), s3() or webdav() returns.");
  if (!Array.isArray(exclude) || exclude.some((pattern) => typeof pattern !== "string"))
    throw invalidOption("exclude", "a list of patterns", exclude);
  const root = existingFolder(options.local);
  if (remote instanceof FolderSide) refuseNesting(root, remote.location);
  return {
    sides: { local: new FolderSide(root), remote },
    store: storeAt(join(root, STATES, `${shortHash(remote.location)}.db`)),
    place: placeOf(root),
    allowUnsafe,
    keepDays,
    merges: merge,
    obeysGitignore: gitignore,
    excludes: () => (gitignore ? excludesWithGit : excludesOf)(root, exclude),
    checkApart: async () => refuseNesting(root, await remote.pathOnThisMachine?.()),
  };
}

/** Prepares to sync a folder with a remote. Nothing is touched until the first pass. */
export async function openSync(options: SyncOptions): Promise<Sync> {
  return new Sync(engineOf(options));
}
