import { type Command, InvalidArgumentError, Option } from "commander";
import type { SetExitCode } from "../errors.js";
import { choice, parseDuration, parseSince, wholeNumber } from "../flag-parsers.js";
import type { SubcommandName } from "./memory.js";

function parseIfVersion(value: string): number | "none" {
  if (/^(none|null|0)$/i.test(value)) return "none";
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new InvalidArgumentError("Use a version that get --json printed, or none.");
}

function parseVersion(value: string): number {
  const digits = /^(?:op)?([1-9]\d{0,14})$/i.exec(value)?.[1];
  if (digits !== undefined) return Number(digits);
  throw new InvalidArgumentError("Use a version, such as 12, or its op, such as op12.");
}

function parseSimilarity(value: string): number {
  if (value.trim() !== "" && Math.abs(Number(value)) <= 1) return Number(value);
  throw new InvalidArgumentError("Use a number from -1 to 1.");
}

function parseTtl(value: string): number {
  const milliseconds = Math.round(parseDuration(value) ?? 0);
  if (milliseconds > 0) return milliseconds;
  throw new InvalidArgumentError("Use a duration above zero with its unit, such as 90s, 30m, 2h or 7d.");
}

export function defineMemory(program: Command, setExitCode: SetExitCode): void {
  const memory = program
    .command("memory")
    .description("read, write and look after a transactional memory")
    .configureHelp({ showGlobalOptions: true })
    .addOption(
      new Option("--store <store>", "a file, or postgres://user@host/database (default: beside MEMORY_FILE_PATH)").env(
        "NOCLOBBER_STORE",
      ),
    )
    .addOption(
      new Option("--scope <name>", "work in this scope of the store, such as a tenant's").env("NOCLOBBER_SCOPE"),
    )
    .addOption(new Option("--agent <name>", "who is writing, for history").env("NOCLOBBER_AGENT"))
    .addOption(new Option("--embed-url <url>", "an OpenAI-compatible embedding endpoint").env("NOCLOBBER_EMBED_URL"))
    .addOption(new Option("--embed-model <name>", "its model").env("NOCLOBBER_EMBED_MODEL"))
    .option("--json", "print one JSON document");
  const define = (name: SubcommandName, args: string, description: string): Command => {
    const command = memory.command(`${name} ${args}`).description(description);
    return command.action(async () => {
      const { runMemory } = await import("./memory.js");
      setExitCode(await runMemory(name, command.processedArgs, command.optsWithGlobals()));
    });
  };
  const defineWrite = (name: SubcommandName, args: string, description: string): Command =>
    define(name, args, description).option("--idempotency-key <key>", "a second write under this key does nothing");
  const ifVersionOption = (): Option =>
    new Option("--if-version <version>", "only if the key is at this version, or with none if it is absent").argParser(
      parseIfVersion,
    );
  const stringOption = (): Option => new Option("--string", "the value is text, even if it looks like JSON");
  const namespaceOption = (): Option =>
    new Option("--namespace <name>", "the MCP server's namespace, for its entities").env("NOCLOBBER_NAMESPACE");
  const withPaging = (command: Command): Command =>
    command
      .option("--limit <n>", "the most on a page", wholeNumber(1))
      .option("--cursor <cursor>", "go on from a page");

  define("get", "<key>", "print a key's value; with --json, its version too");
  defineWrite("put", "<key> <value>", "set a key to JSON or text; - reads stdin")
    .addOption(ifVersionOption())
    .addOption(stringOption())
    .option("--ttl <duration>", "the key expires after this, such as 90s or 2h", parseTtl);
  defineWrite("delete", "<key>", "delete a key; its versions stay in history").addOption(ifVersionOption());
  defineWrite("append", "<key> <value>", "add an item to a list").addOption(stringOption());
  defineWrite("increment", "<key> [by]", "add to a number");
  withPaging(define("list", "[prefix]", "list keys and values")).addOption(
    choice("--order <order>", "default: key", ["key", "created"]),
  );
  withPaging(define("search", "<query>", "find keys by their text, or by meaning"))
    .option("--prefix <prefix>", "only keys that start with this")
    .addOption(
      choice("--mode <mode>", "default: hybrid with an embedder, else text", [
        "text",
        "keywords",
        "substring",
        "vector",
        "hybrid",
      ]),
    )
    .option("--min-similarity <cosine>", "leave out hits by meaning below this", parseSimilarity);
  define("history", "[key]", "print the commits as a trace for noclobber check, or one key's versions")
    .option("--since <version>", "only commits after this", wholeNumber(0))
    .option("--limit <n>", "the most to print", wholeNumber(1));
  define("log", "[key]", "show the latest commits, and the lines that each changed; the key may be an entity's name")
    .option("--by <agent>", "only this agent's")
    .option("--since <time>", "only from this time on, such as 2h or 2026-03-01", parseSince)
    .option("--entity <name>", "only changes to this entity and its relations")
    .option("--prefix <prefix>", "only changes to keys that start with this")
    .addOption(namespaceOption())
    .option("--before <version>", "only commits before this", parseVersion)
    .option("--limit <n>", "the most to print (default: 20)", wholeNumber(1));
  define("undo", "[op]", "undo an agent's commits, or one op, such as an earlier undo")
    .option("--by <agent>", "whose commits to undo")
    .option("--since <time>", "only those from this time on, such as 2h or 2026-03-01", parseSince)
    .option("--dry-run", "only show what would be undone")
    .option("--yes", "also undo the work that read it")
    .addOption(new Option("--keep-others", "leave the work that read it in place").conflicts("yes"));
  define("restore", "<key>", "write an earlier version of a key or an entity again")
    .requiredOption("--version <version>", "the version, or the op, that log or history shows", parseVersion)
    .option("--dry-run", "only show what would change")
    .addOption(ifVersionOption())
    .addOption(namespaceOption());
  define("watch", "[prefix]", "print changes as JSON Lines, until Ctrl-C").option(
    "--since <version>",
    "start after this",
    wholeNumber(0),
  );
  define("retract", "<op>", "undo an op, and every op that read from it").option(
    "--dry-run",
    "only show what would be undone",
  );
  define("effects", "", "list the effects in the outbox")
    .addOption(choice("--state <state>", "only these", ["pending", "blocked", "failed", "sent", "cancelled"]))
    .addOption(new Option("--retry <id>", "first make this one pending again").conflicts("cancel"))
    .option("--cancel <id>", "first cancel this one");
  define("conflicts", "", "list the latest refused commits, with who lost to whom").option(
    "--limit <n>",
    "the most to print (default: 100)",
    wholeNumber(1),
  );
  define("scopes", "", "list the scopes that have been written to");
  define("purge", "[key...]", "erase keys and all their versions, for good")
    .option("--prefix <prefix>", "erase every key that starts with this")
    .option("--no-scrub", "leave their text in the database's files until scrub");
  define("scrub", "", "rewrite the store's files without the text that was purged");
  define("prune", "", "drop the history that is past retention").option(
    "--retention-days <days>",
    "first set the store's retention",
    wholeNumber(0),
  );
  define("reembed", "", "embed every key again, then switch to the new vectors").option(
    "--drop",
    "remove the vectors instead",
  );
  define("import", "<file>", "read an export, a backup, or lines of { key, value }; - reads stdin").option(
    "--overwrite",
    "let entries replace other values",
  );
  define("export", "[file]", "write the store as JSON Lines, to a new file or stdout")
    .option("--entries-only", "only keys and values")
    .addOption(new Option("--markdown <dir>", "write a note for each entity into this folder").conflicts("entriesOnly"))
    .addOption(namespaceOption());
  define("backup", "<file>", "copy the store to a new SQLite file, while it is in use");
  define("verify", "", "check that history, rows and indexes agree");
}
