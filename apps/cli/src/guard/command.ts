import { type Command, InvalidArgumentError, Option } from "commander";
import type { SetExitCode } from "../errors.js";
import { parseSince, wholeNumber } from "../flag-parsers.js";
import { CLIENTS, type Client, type InstallFlags, type LogFlags } from "./flags.js";

function agentOption(defaultText: string): Option {
  return new Option("--agent <name>", `only this client; can be repeated (default: ${defaultText})`)
    .choices(CLIENTS)
    .argParser((value, earlier: Client[] = []) => {
      const client = CLIENTS.find((name) => name === value.toLowerCase());
      if (client === undefined) throw new InvalidArgumentError(`Use one of ${CLIENTS.join(", ")}.`);
      return [...earlier, client];
    });
}

export function defineGuard(program: Command, setExitCode: SetExitCode): void {
  const guard = program.command("guard").description("stop parallel coding agents from overwriting each other's files");
  const subcommand = (name: string, description: string): Command =>
    guard.command(name).description(description).option("--json", "print one JSON document");

  subcommand("install", "add the guard's hooks to Claude Code, Codex, Gemini CLI and opencode")
    .addOption(agentOption("those that are found"))
    .option("--global", "for all of your projects, and not only this one")
    .option("--no-merge", "refuse a stale write even where it would merge cleanly")
    .action(async (flags: InstallFlags) => {
      const { runInstall } = await import("./guard.js");
      setExitCode(runInstall(flags));
    });
  subcommand("uninstall", "take the hooks out again")
    .addOption(agentOption("all"))
    .option("--global", "the hooks that install --global added")
    .addOption(new Option("--no-merge").hideHelp())
    .action(async (flags: InstallFlags) => {
      const { runUninstall } = await import("./guard.js");
      setExitCode(runUninstall(flags));
    });
  subcommand("status", "say where the guard is installed, and when each client last ran it").action(
    async (flags: { json?: boolean }) => {
      const { runStatus } = await import("./guard.js");
      setExitCode(runStatus(flags));
    },
  );
  subcommand("log", "list who changed which lines, and what was merged, refused or lost")
    .argument("[path]", "only this file or folder (default: this project)")
    .option("--since <time>", "only from this time on, such as 2h or 2026-03-01", parseSince)
    .option("--limit <n>", "show the last n changes; merges, refusals and losses are all shown", wholeNumber(0), 100)
    .action(async (path: string | undefined, flags: LogFlags) => {
      const { runLog } = await import("./guard.js");
      setExitCode(runLog(path, flags));
    });
  subcommand("restore", "put lost lines back; what the file holds now is kept too")
    .argument("<id>", "the id that the log, or the notice of the loss, gives")
    .action(async (id: string, flags: { json?: boolean }) => {
      const { runRestore } = await import("./guard.js");
      setExitCode(await runRestore(id, flags));
    });
}
