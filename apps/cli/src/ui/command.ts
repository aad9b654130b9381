import { type Command, InvalidArgumentError, Option } from "commander";
import type { ExitCode } from "../errors.js";
import type { UiFlags } from "./flags.js";

function port(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw new InvalidArgumentError("Use a port from 1 to 65535, or 0 for any free one.");
}

export function defineUi(program: Command, finish: (code: ExitCode) => void): void {
  program
    .command("ui")
    .description("serve a local page on which to watch the agents, browse the memory and undo their work")
    .option("--port <n>", "the port on 127.0.0.1; by default, a free one", port)
    .addOption(new Option("--store <store>", "a file, or postgres://user@host/database").env("NOCLOBBER_STORE"))
    .addOption(new Option("--scope <name>", "show only this scope of the store").env("NOCLOBBER_SCOPE"))
    .addOption(
      new Option("--embed-url <url>", "an embedding endpoint, to undo in a store that has vectors").env(
        "NOCLOBBER_EMBED_URL",
      ),
    )
    .addOption(new Option("--embed-model <name>", "its model").env("NOCLOBBER_EMBED_MODEL"))
    .option("--json", "print the address as one JSON document")
    .action(async (flags: UiFlags) => finish(await (await import("./ui.js")).ui(flags)));
}
