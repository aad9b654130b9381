import { type Command, InvalidArgumentError, Option } from "commander";
import type { SetExitCode } from "../errors.js";
import type { UiFlags } from "./flags.js";

const MAX_PORT = 65_535;

function parsePort(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) <= MAX_PORT) return Number(value);
  throw new InvalidArgumentError("Use a port from 1 to 65535, or 0 for any free one.");
}

export function defineUi(program: Command, setExitCode: SetExitCode): void {
  program
    .command("ui")
    .description("serve a local page on which to watch the agents, browse the memory and undo their work")
    .option("--port <n>", "the port on 127.0.0.1; by default, a free one", parsePort)
    .addOption(new Option("--store <store>", "a file, or postgres://user@host/database").env("NOCLOBBER_STORE"))
    .addOption(new Option("--scope <name>", "show only this scope of the store").env("NOCLOBBER_SCOPE"))
    .addOption(
      new Option("--embed-url <url>", "an embedding endpoint, to undo in a store that has vectors").env(
        "NOCLOBBER_EMBED_URL",
      ),
    )
    .addOption(new Option("--embed-model <name>", "its model").env("NOCLOBBER_EMBED_MODEL"))
    .option("--json", "print the address as one JSON document")
    .action(async (flags: UiFlags) => {
      const { runUi } = await import("./ui.js");
      setExitCode(await runUi(flags));
    });
}
