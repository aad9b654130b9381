// `noclobber guard install`, `uninstall` and `status`.
import { isUtf8 } from "node:buffer";
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { unlessMissing } from "@noclobber/files";
import { CLIENT_NAMES, type ClientName } from "../clients/client.js";
import { digest, isWithin, lstatIfExists, realPath } from "../disk.js";
import { NoclobberError, withFileError } from "../errors.js";
import { findProjectRoot } from "../hooks/guard.js";
import { formatHookArguments, type HookSettings, parseHookArguments } from "../hooks/hook.js";
import { Records } from "../store/records.js";
import { defaultStoreFolder, folderStore, listFolder } from "../store/store.js";
import { excludeFromGit, stopExcluding } from "./git-exclude.js";
import { type HookFile, installedCommand, unreadableReason, withHooks, withoutHooks } from "./hook-files.js";
import { CLIENT_SETUPS } from "./setups.js";

/** Where the command runs: its working folder, and its environment variables. */
export interface Environment {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

export interface InstallOptions extends Environment {
  /** By default, `install` takes the clients that it finds, and `uninstall` takes all. */
  readonly clients?: readonly ClientName[] | undefined;
  /** For all of the user's projects, and not only this one. */
  readonly global?: boolean | undefined;
}

/** What `install` or `uninstall` did for one client. */
export interface InstallResult {
  readonly client: ClientName;
  readonly file: string;
  readonly changed: boolean;
  /** After `install`: what the user still has to do. */
  readonly next_step?: string;
}

export interface ClientStatus {
  readonly client: ClientName;
  readonly found: boolean;
  readonly installed: readonly {
    readonly scope: "project" | "global";
    readonly file: string;
    readonly merge: boolean;
  }[];
  /** When the client last ran the hook in this project, as an ISO time. */
  readonly last_fired: string | null;
  /** Why the hook cannot work as it is installed. */
  readonly problem: string | null;
}

/** What `uninstall` needs to put back exactly what `install` found, such as an empty list, or no folder at all. */
interface OriginalSettings {
  readonly text: string | null;
  /** The hash of the text that `install` left. */
  readonly installed: string;
  readonly createdFolder: string | undefined;
}

function locateHookFile(client: ClientName, { cwd, env, global }: InstallOptions): HookFile {
  const { userFolder, userFile, projectFile } = CLIENT_SETUPS[client];
  const project = global ? undefined : findProjectRoot(cwd);
  if (project !== undefined && projectFile !== undefined)
    return { client, path: join(project, projectFile), within: undefined };
  return { client, path: join(userFolder(env), userFile), within: project };
}

function isInProject({ within }: HookFile, { global }: InstallOptions): boolean {
  return !global && within === undefined;
}

function isClientPresent(client: ClientName, { cwd, env }: Environment): boolean {
  const programs = (env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["", ".cmd", ".exe"].map((ending) => join(folder, client + ending)));
  return [CLIENT_SETUPS[client].userFolder(env), join(findProjectRoot(cwd), `.${client}`), ...programs].some((path) =>
    existsSync(path),
  );
}

function readSettings(path: string): string | null {
  const bytes = withFileError("read", path, () => unlessMissing(() => readFileSync(path)));
  if (bytes === undefined || isUtf8(bytes)) return bytes?.toString() ?? null;
  throw new NoclobberError(
    "invalid_settings",
    `Cannot edit ${path}: it is not UTF-8. It was left as it is. Save it as UTF-8, and try again.`,
  );
}

/** Replaces a file in one step, through any link to it, and keeps its permissions. Returns the first folder that it made. */
function writeSettings(path: string, text: string, newMode = 0o644): string | undefined {
  return withFileError("write", path, () => {
    const real = realPath(path);
    const created = mkdirSync(dirname(real), { recursive: true });
    const temporary = `${real}.${process.pid}.tmp`;
    try {
      writeFileSync(temporary, text, { mode: 0o600 });
      chmodSync(temporary, lstatIfExists(real)?.mode ?? newMode);
      renameSync(temporary, real);
    } finally {
      rmSync(temporary, { force: true });
    }
    return created;
  });
}

/** Where a file's `OriginalSettings` are kept: beside the store's records and not among them, since those age out. */
function originalPath({ path, within }: HookFile, env: NodeJS.ProcessEnv): string {
  return join(defaultStoreFolder(env), "installs", digest(JSON.stringify([realPath(path), within])));
}

function readOriginal(file: HookFile, env: NodeJS.ProcessEnv): OriginalSettings | undefined {
  try {
    return JSON.parse(readFileSync(originalPath(file, env), "utf8")) as OriginalSettings;
  } catch {
    return undefined;
  }
}

/** The file as it would be without the guard: exactly as it was, if nobody has edited it since. */
function uninstalledText(file: HookFile, text: string | null, original: OriginalSettings | undefined): string | null {
  return text !== null && original?.installed === digest(text) ? original.text : withoutHooks(file, text);
}

function openStore(env: NodeJS.ProcessEnv): string {
  const folder = defaultStoreFolder(env);
  withFileError("write", folder, () => folderStore(folder).open());
  return folder;
}

/** Adds the guard's hooks to the clients' settings. `hook` is the path of the hook's program. */
export function install(options: InstallOptions & { readonly hook: string; readonly merge: boolean }): InstallResult[] {
  const { env, hook, merge } = options;
  const clients = options.clients ?? CLIENT_NAMES.filter((client) => isClientPresent(client, options));
  if (clients.length === 0)
    throw new NoclobberError(
      "no_clients",
      `Found no Claude Code, Codex, Gemini CLI or opencode. Name one with --agent ${CLIENT_NAMES.join("|")}.`,
    );
  const store = openStore(env);
  // Every file is checked before any is written.
  const edits = [...new Set(clients)].map((client) => {
    const file = locateHookFile(client, options);
    const text = readSettings(file.path);
    // The command names this Node and this store, since the client may run with another PATH and other variables.
    const argv = [process.execPath, hook, ...formatHookArguments({ client, store, merge, within: file.within })];
    return { file, text, installed: withHooks(file, text, argv) };
  });
  return edits.map(({ file, text, installed }) => {
    if (installed !== text) {
      const earlier = readOriginal(file, env);
      const createdFolder = writeSettings(file.path, installed) ?? earlier?.createdFolder;
      const original: OriginalSettings = {
        text: uninstalledText(file, text, earlier),
        installed: digest(installed),
        createdFolder,
      };
      writeSettings(originalPath(file, env), JSON.stringify(original), 0o600);
      if (text === null && earlier === undefined && isInProject(file, options)) excludeFromGit(file.path);
    }
    const steps = [unreadableReason(file, installed), CLIENT_SETUPS[file.client].nextStep];
    return {
      client: file.client,
      file: file.path,
      changed: installed !== text,
      next_step: steps.filter(Boolean).join(" "),
    };
  });
}

/** Takes the guard's hooks out of the clients' settings. The store stays, with its copies. */
export function uninstall(options: InstallOptions): InstallResult[] {
  const edits = [...new Set(options.clients ?? CLIENT_NAMES)].map((client) => {
    const file = locateHookFile(client, options);
    const text = readSettings(file.path);
    const original = readOriginal(file, options.env);
    return { file, text, original, remaining: uninstalledText(file, text, original) };
  });
  return edits.map(({ file, text, original, remaining }) => {
    if (remaining !== text && remaining !== null) writeSettings(file.path, remaining);
    if (remaining !== text && remaining === null)
      withFileError("write", file.path, () => removeFile(realPath(file.path), original?.createdFolder));
    if (original?.text === null && isInProject(file, options)) stopExcluding(file.path);
    rmSync(originalPath(file, options.env), { force: true });
    return { client: file.client, file: file.path, changed: remaining !== text };
  });
}

/** Removes a file, and the folders that `install` created for it, if they are empty. */
function removeFile(path: string, createdFolder: string | undefined): void {
  rmSync(path);
  if (createdFolder === undefined) return;
  let folder = dirname(path);
  while (isWithin(createdFolder, folder) && listFolder(folder).length === 0) {
    rmdirSync(folder);
    folder = dirname(folder);
  }
}

function describeMissingProgram(argv: readonly string[]): string | undefined {
  const missing = argv.slice(0, 2).find((path) => !existsSync(path));
  return missing && `The hook runs ${missing}, which is gone. Run noclobber guard install again.`;
}

interface InstalledHook {
  readonly scope: "project" | "global";
  readonly file: string;
  /** Why the hook cannot work as it is installed. */
  readonly problem: string | undefined;
  readonly settings: HookSettings | undefined;
}

/** The guard's hooks that a client would run in this project. It only reads the client's settings. */
export function installedHooks(client: ClientName, environment: Environment): InstalledHook[] {
  return (["project", "global"] as const).flatMap((scope) => {
    const file = locateHookFile(client, { ...environment, global: scope === "global" });
    const text = readSettings(file.path);
    const argv = installedCommand(file, text);
    if (argv === undefined) return [];
    const problem = describeMissingProgram(argv) ?? unreadableReason(file, text ?? "");
    return [{ scope, file: file.path, problem, settings: parseHookArguments(argv.slice(2)) }];
  });
}

/** For each client: whether the guard is installed for this project, and when its hook last really ran there. */
export function readGuardStatus(environment: Environment): { project: string; store: string; clients: ClientStatus[] } {
  const project = findProjectRoot(environment.cwd);
  const clients = CLIENT_NAMES.map((client): ClientStatus => {
    const hooks = installedHooks(client, environment);
    const folder = hooks[0]?.settings?.store ?? defaultStoreFolder(environment.env);
    const store = folderStore(folder);
    if (hooks.length > 0) withFileError("write", folder, () => store.open());
    const fired = new Records(store).lastFired(client, project);

    return {
      client,
      found: isClientPresent(client, environment),
      installed: hooks.map(({ scope, file, settings }) => ({ scope, file, merge: settings?.merge ?? true })),
      last_fired: fired === undefined ? null : new Date(fired).toISOString(),
      problem: hooks.find(({ problem }) => problem !== undefined)?.problem ?? null,
    };
  });
  return { project, store: defaultStoreFolder(environment.env), clients };
}
