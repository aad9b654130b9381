import { existsSync } from "node:fs";
import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import { accessTo, locate, prepareStore } from "@noclobber/mcp/internal/store";
import type { ConflictError } from "@noclobber/memory";
import { latestVersion, openNamed } from "@noclobber/memory/internal";
import { quote, shellQuote } from "@noclobber/text";
import { EXIT, type ExitCode } from "../errors.js";
import { printError, printJson, printLines, printWarning } from "../terminal/output.js";
import type { Flags } from "./answer.js";
import { log } from "./log.js";
import * as reading from "./reading.js";
import { findStore } from "./store.js";
import * as transfer from "./transfer.js";
import * as undoing from "./undoing.js";
import * as upkeep from "./upkeep.js";
import * as writing from "./writing.js";

const ACTIONS = {
  ...reading,
  ...writing,
  ...undoing,
  ...upkeep,
  ...transfer,
  log,
  delete: writing.remove,
  import: transfer.load,
  export: transfer.save,
};
export type Name = keyof typeof ACTIONS;

/** With the others, a mistyped path must not pass for an empty store. */
const CREATING: readonly Name[] = ["put", "append", "increment", "import"];
/** Only these may use a store that nobody named. */
const LOOKING: readonly Name[] = ["get", "list", "search", "history", "log", "watch", "conflicts", "scopes", "verify"];

function storeFor(name: Name, flags: Flags): string {
  const { store, file, isDefault } = findStore(flags);
  if (isDefault && !(LOOKING.includes(name) && existsSync(store))) {
    const hint = existsSync(store) ? ` The MCP server's default store is ${store}.` : "";
    throw new NoclobberError("invalid_option", `Name a store with --store, or in NOCLOBBER_STORE.${hint}`);
  }
  if (isDefault) printWarning(`This is the MCP server's default store, ${store}. To choose another, add --store.`);
  if (file === undefined || existsSync(store)) return store;
  if (!CREATING.includes(name))
    throw new NoclobberError(
      "store_missing",
      `${file} has no store yet. The MCP server makes one when it starts, or run: MEMORY_FILE_PATH=${shellQuote(file)} noclobber mcp --import ${shellQuote(file)}`,
    );
  prepareStore(locate(file, undefined), [accessTo(file)]);
  return store;
}

export async function run(name: Name, args: unknown[], given: Flags): Promise<ExitCode> {
  const flags = { ...given, store: storeFor(name, given) };
  const options = {
    create: CREATING.includes(name),
    agent: flags.agent || undefined,
    retentionDays: flags.retentionDays,
  };
  const { memory, whole } = await openNamed(flags, options, () => import("@noclobber/memory-postgres"));
  try {
    // Nor must a mistyped scope pass for an empty one.
    if (flags.scope !== undefined && !options.create && (await latestVersion(memory)) === 0)
      printWarning(`Nothing has been written to the scope ${quote(flags.scope)}. See noclobber memory scopes.`);
    const answer = await ACTIONS[name](memory, args as [string, string], flags);
    if (answer !== null && flags.json) printJson(answer.record);
    else if (answer !== null) printLines(answer.lines);
    return answer?.isBad ? EXIT.bad : EXIT.good;
  } catch (error) {
    if (!isNoclobberError(error) || !["conflict", "not_found"].includes(error.code)) throw error;
    const { code, message, conflict } = error as Error as ConflictError;
    if (flags.json) printJson({ error: { code, message, conflict } });
    else printError(code, message, false);
    return EXIT.bad;
  } finally {
    await whole.close();
  }
}
