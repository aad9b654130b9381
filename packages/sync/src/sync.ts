import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import {
  BOOLEAN,
  CALLBACK,
  checkOptions,
  invalidOption,
  isRecord,
  NOT_NEGATIVE,
  OBJECT,
  STRING,
} from "@noclobber/errors";
import { shortHash } from "./bytes.js";
import { type Engine, type PassOptions, runPass, type StateStore } from "./engine.js";
import { NoclobberError } from "./errors.js";
import { loadExcludes, loadExcludesWithGit } from "./excludes.js";
import { PRIVATE_FOLDER_MODE } from "./modes.js";
import type { Report } from "./report.js";
import type { Side } from "./side.js";
import { FolderSide, folderId, requireFolder, STATE_FOLDER } from "./sides/folder/folder.js";
import { State } from "./state.js";
import { startWatcher, type Watcher, type WatchOptions } from "./watch.js";

declare const opaque: unique symbol;

/** What `folder`, `ssh`, `s3` and `webdav` return. */
export interface Remote {
  /** Where it is, with no credentials. */
  readonly location: string;
  readonly [opaque]: true;
}

/** A `Remote` is a `Side` whose type hides its methods from users. `toSide` is the way back. */
export function asRemote(side: Side): Remote {
  const remote: Pick<Remote, "location"> = side;
  return remote as Remote;
}

function isSide(remote: unknown): remote is Side {
  return isRecord(remote) && typeof remote.markers === "function";
}

function toSide(remote: unknown): Side {
  if (isSide(remote)) return remote;
  throw new NoclobberError("invalid_option", "remote must be what folder(), ssh(), s3() or webdav() returns.");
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

const DEFAULT_KEEP_DAYS = 30;

function createFileStore(file: string): StateStore {
  return {
    open(mayCreate) {
      if (mayCreate) mkdirSync(dirname(file), { recursive: true, mode: PRIVATE_FOLDER_MODE });
      return mayCreate || existsSync(file) ? new State(file) : null;
    },
    release: (state) => state.close(),
    discard() {
      for (const ending of ["-journal", ""]) rmSync(file + ending, { force: true });
    },
  };
}

/** Resolves links in a path whose last parts may not exist yet. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

function refuseNesting(local: string, remote: string | null | undefined): void {
  if (typeof remote !== "string") return;
  const localPrefix = join(realPath(local), sep);
  const remotePrefix = join(realPath(remote), sep);
  if (!localPrefix.startsWith(remotePrefix) && !remotePrefix.startsWith(localPrefix)) return;
  throw new NoclobberError(
    "invalid_option",
    `${local} and ${remote} are the same folder, or one is inside the other. Choose two that are apart.`,
  );
}

/** A local folder and its remote. */
export class Sync {
  readonly #engine: Engine;
  readonly #watchers: Watcher[] = [];
  #lastPass: Promise<unknown> = Promise.resolve();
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
    const pass = this.#lastPass.then(() => runPass(this.#engine, options));
    this.#lastPass = pass.catch(() => {});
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
    await Promise.all([...this.#watchers.map((watcher) => watcher.close()), this.#lastPass]);
    await this.#engine.sides.remote.disconnect?.();
  }

  #refuseIfClosed(): void {
    if (this.#isClosed) throw new NoclobberError("closed", "This sync has been closed. Open it again.");
  }
}

export function createEngine(options: SyncOptions): Engine {
  checkOptions("openSync()", options, {
    local: STRING,
    remote: OBJECT,
    exclude: OBJECT,
    gitignore: BOOLEAN,
    merge: BOOLEAN,
    allowUnsafe: BOOLEAN,
    keepDays: NOT_NEGATIVE,
  });
  const { exclude = [], gitignore = false, merge = false, allowUnsafe = false, keepDays = DEFAULT_KEEP_DAYS } = options;
  const remote = toSide(options.remote);
  if (!Array.isArray(exclude) || exclude.some((pattern) => typeof pattern !== "string"))
    throw invalidOption("exclude", "a list of patterns", exclude);
  const root = requireFolder(options.local);
  if (remote instanceof FolderSide) refuseNesting(root, remote.location);
  return {
    sides: { local: new FolderSide(root), remote },
    store: createFileStore(join(root, STATE_FOLDER, `${shortHash(remote.location)}.db`)),
    folderId: folderId(root),
    allowUnsafe,
    keepDays,
    merges: merge,
    obeysGitignore: gitignore,
    loadExcludes: () => (gitignore ? loadExcludesWithGit : loadExcludes)(root, exclude),
    checkNotNested: async () => refuseNesting(root, await remote.pathOnThisMachine?.()),
  };
}

/** Prepares to sync a folder with a remote. Nothing is touched until the first pass. */
export async function openSync(options: SyncOptions): Promise<Sync> {
  return new Sync(createEngine(options));
}
