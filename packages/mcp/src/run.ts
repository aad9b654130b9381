// What the command does: it opens the store, and then serves it, imports into it or exports from it.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Memory } from "@noclobber/memory";
import {
  checkScopeFlag,
  type NamedStore,
  NoclobberError,
  openNamed,
  type StoreFlags,
} from "@noclobber/memory/internal";
import { exportGraph } from "./graph/export.js";
import { importFile } from "./graph/import.js";
import { Layout } from "./graph/layout.js";
import { checkAddress, DEFAULT_ADDRESS, isLoopback } from "./http/address.js";
import { expandHome, isFileStore, type Locations, prepareStore, resolveLocations, restrictStore } from "./locations.js";
import { log } from "./log.js";
import { type Access, effectiveAccess } from "./privacy.js";
import { Session, type Settings } from "./session.js";
import { logImport, Startup } from "./startup.js";
import { serveOnStdio } from "./stdio.js";

export interface Flags extends StoreFlags, Settings {
  http?: number;
  host?: string;
  import?: string;
  export?: string;
}

/** Long enough for another server's first import of a large file. */
const LOCK_TIMEOUT_MS = 60_000;

function loadPostgres(): Promise<typeof import("@noclobber/memory-postgres")> {
  return import("@noclobber/memory-postgres").catch((cause) => {
    throw new NoclobberError(
      "invalid_option",
      "A PostgreSQL store needs @noclobber/memory-postgres. Install it beside this package.",
      { cause },
    );
  });
}

function untilStopped(): Promise<unknown> {
  return Promise.race(["SIGINT", "SIGTERM"].map((signal) => new Promise((stop) => process.once(signal, stop))));
}

async function serveOverHttp(whole: Memory, flags: Flags, startup: Startup, port: number): Promise<void> {
  const { scope, host = DEFAULT_ADDRESS } = flags;
  const { serveHttp } = await import("./http/serve.js");
  const server = await serveHttp({ whole, scope, settings: flags, startup }, host, port);
  const stopped = untilStopped();
  log(`Serving MCP at ${server.url}`);
  if (!isLoopback(host)) log("This is plain HTTP, so tokens and data cross the network unencrypted. Use a TLS proxy.");
  await stopped;
  await server.close();
}

async function serve(store: NamedStore, layout: Layout, { file, warnings }: Locations, flags: Flags): Promise<void> {
  const { memory, whole } = store;
  if (flags.host !== undefined) await checkAddress(whole, flags.host);
  const startup = new Startup(memory, layout);
  try {
    for (const warning of warnings) await startup.queueNotice(warning);
    if (file !== undefined && flags.scope === undefined && existsSync(file)) await startup.import(file);
    if (flags.http === undefined) await serveOnStdio(new Session(memory, flags, { startup }), untilStopped());
    else await serveOverHttp(whole, flags, startup, flags.http);
  } finally {
    await startup.close();
  }
}

/** The files that a run reads. */
interface Sources {
  /** Whether the file that `MEMORY_FILE_PATH` names is there. */
  readonly hasMemoryFile: boolean;
  readonly imports: string[];
  /** The permissions of the files whose privacy the store must match. */
  readonly originals: Access[];
}

function findSources({ file, isOwnFolder }: Locations, flags: Flags): Sources {
  const hasMemoryFile = file !== undefined && existsSync(file);
  const requested = flags.import === undefined ? [] : [expandHome(flags.import)];
  const files = hasMemoryFile ? [file, ...requested.filter((path) => resolve(path) !== file)] : requested;
  // The memory file's facts belong to the default scope. They enter another scope only if --import names the file.
  const imports = flags.scope === undefined ? files : requested;
  // A file that is absent holds nothing private, but the folder that it was meant for says how private its store is.
  const absent = file !== undefined && !hasMemoryFile && isOwnFolder ? [file] : [];
  const originals = [...files.filter(existsSync), ...absent].map(effectiveAccess);
  return { hasMemoryFile, imports, originals };
}

export async function run(flags: Flags): Promise<void> {
  const layout = new Layout(flags.namespace);
  checkScopeFlag(flags);
  if (flags.host !== undefined && flags.http === undefined)
    throw new NoclobberError("invalid_option", "--host says where to serve HTTP, so give --http PORT too.");
  const locations = resolveLocations(process.env.MEMORY_FILE_PATH, flags.store);
  const { file, store } = locations;
  const { hasMemoryFile, imports, originals } = findSources(locations, flags);
  const create = flags.export === undefined || imports.length > 0;
  if (create && isFileStore(store)) prepareStore(locations, originals);
  // The store is opened with no default agent: each call names its own, and an import is nobody's work.
  const { memory, whole } = await openNamed(
    { ...flags, store },
    { create, lockTimeout: LOCK_TIMEOUT_MS },
    loadPostgres,
  );
  try {
    if (isFileStore(store)) restrictStore(locations, originals);
    if (file !== undefined && !hasMemoryFile) log(`There is no file ${file}, so nothing is imported.`);
    if (file !== undefined && hasMemoryFile && !imports.includes(file))
      log(`${file} is not imported into a scope. To copy its facts there, run once with --import.`);
    for (const warning of locations.warnings) log(warning);
    if (flags.import === undefined && flags.export === undefined)
      return await serve({ memory, whole }, layout, locations, flags);
    for (const path of imports) logImport(await importFile(memory, layout, path));
    const sources = [...originals, ...(isFileStore(store) ? [effectiveAccess(store)] : [])];
    if (flags.export !== undefined) await exportGraph(memory, layout, expandHome(flags.export), sources);
  } finally {
    await whole.close();
  }
}
