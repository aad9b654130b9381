// Opens the store for a subcommand of `noclobber memory`, runs the subcommand, and prints its output.
import { existsSync } from "node:fs";
import { hasCode, NoclobberError } from "@noclobber/errors";
import { effectiveAccess, prepareStore, resolveLocations } from "@noclobber/mcp/internal/store";
import { latestVersion, openNamed } from "@noclobber/memory/internal";
import { quote, shellQuote } from "@noclobber/text";
import { EXIT, type ExitCode } from "../errors.js";
import { printError, printJson, printLines, printWarning } from "../terminal/output.js";
import { findStore } from "./find-store.js";
import type { MemoryFlags } from "./flags.js";
import { log } from "./log.js";
import { conflicts, effects, prune, purge, reembed, scopes, scrub, verify } from "./maintenance.js";
import { get, history, list, search, watch } from "./read.js";
import type { Subcommand } from "./subcommand.js";
import { backup, exportStore, importStore } from "./transfer.js";
import { restore, retract, undo } from "./undo.js";
import { append, deleteKey, increment, put } from "./write.js";

/** These only read, and they alone may fall back on the MCP server's default store when no store is named. */
const READ_ONLY = { get, list, search, history, log, watch, conflicts, scopes, verify };
/** These alone create a store that is missing. For any other, a mistyped path must not pass for an empty store. */
const CREATES_STORE = { put, append, increment, import: importStore };
const SUBCOMMANDS = {
  ...READ_ONLY,
  ...CREATES_STORE,
  delete: deleteKey,
  undo,
  retract,
  restore,
  effects,
  purge,
  scrub,
  prune,
  reembed,
  export: exportStore,
  backup,
};
export type SubcommandName = keyof typeof SUBCOMMANDS;

/** Returns the path or the URL of the store to open, or throws if this subcommand may not use it. */
function chooseStore(name: SubcommandName, flags: MemoryFlags): string {
  const { store, serverFile, isDefault } = findStore(flags);
  if (isDefault && !(name in READ_ONLY && existsSync(store))) {
    const hint = existsSync(store) ? ` The MCP server's default store is ${store}.` : "";
    throw new NoclobberError("invalid_option", `Name a store with --store, or in NOCLOBBER_STORE.${hint}`);
  }
  if (isDefault) printWarning(`This is the MCP server's default store, ${store}. To choose another, add --store.`);
  if (serverFile === undefined || existsSync(store)) return store;
  if (!(name in CREATES_STORE))
    throw new NoclobberError(
      "store_missing",
      `${serverFile} has no store yet. The MCP server makes one when it starts, or run: MEMORY_FILE_PATH=${shellQuote(serverFile)} noclobber mcp --import ${shellQuote(serverFile)}`,
    );
  prepareStore(resolveLocations(serverFile, undefined), [effectiveAccess(serverFile)]);
  return store;
}

export async function runMemory(name: SubcommandName, args: unknown[], givenFlags: MemoryFlags): Promise<ExitCode> {
  const flags = { ...givenFlags, store: chooseStore(name, givenFlags) };
  const options = {
    create: name in CREATES_STORE,
    agent: flags.agent || undefined,
    retentionDays: flags.retentionDays,
  };
  const { memory, whole } = await openNamed(flags, options, () => import("@noclobber/memory-postgres"));
  try {
    // A mistyped scope must not pass for an empty one.
    if (flags.scope !== undefined && !options.create && (await latestVersion(memory)) === 0)
      printWarning(`Nothing has been written to the scope ${quote(flags.scope)}. See noclobber memory scopes.`);
    // Commander has checked the arguments and the required flags against this subcommand's definition in command.ts.
    const subcommand = SUBCOMMANDS[name] as Subcommand<unknown[]>;
    const output = await subcommand(memory, args, flags);
    if (output === null) return EXIT.good;
    if (flags.json) printJson(output.document);
    else printLines(output.lines);
    return output.isBad ? EXIT.bad : EXIT.good;
  } catch (error) {
    // A conflict or a missing key is an answer, and not bad usage.
    if (!hasCode(error, "conflict", "not_found")) throw error;
    const { code, message } = error;
    const conflict = "conflict" in error ? error.conflict : undefined;
    if (flags.json) printJson({ error: { code, message, conflict } });
    else printError(code, message, false);
    return EXIT.bad;
  } finally {
    await whole.close();
  }
}
