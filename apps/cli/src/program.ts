// Each command has a folder. Its command.ts declares the flags, and imports the rest only when the command runs.

import { isNoclobberError } from "@noclobber/errors";
import { defineMcp } from "@noclobber/mcp/internal";
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { defineAudit } from "./audit/command.js";
import { defineCheck } from "./check/command.js";
import { defineDemo } from "./demo/command.js";
import { EXIT, type ExitCode } from "./errors.js";
import { defineGuard } from "./guard/command.js";
import { defineMemory } from "./memory/command.js";
import { defineIndex, defineSearch } from "./search/command.js";
import { defineStress } from "./stress/command.js";
import { defineSync } from "./sync/command.js";
import { printError } from "./terminal/output.js";
import { defineToken } from "./token/command.js";
import { defineUi } from "./ui/command.js";

/** Runs a command line, and returns its exit code. */
export async function run(args: readonly string[]): Promise<ExitCode> {
  let exitCode: ExitCode = EXIT.good;
  const setExitCode = (code: ExitCode): void => {
    exitCode = code;
  };
  const program = new Command("noclobber")
    .description("Shared state for parallel agents that never silently loses a write.")
    .version(manifest.version)
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  defineAudit(program, setExitCode);
  defineGuard(program, setExitCode);
  defineCheck(program, setExitCode);
  defineMemory(program, setExitCode);
  defineMcp(program.command("mcp"));
  defineToken(program, setExitCode);
  defineUi(program, setExitCode);
  defineStress(program, setExitCode);
  defineIndex(program, setExitCode);
  defineSearch(program, setExitCode);
  defineSync(program, setExitCode);
  defineDemo(program, setExitCode);
  // `memory restore` has a --version of its own, which the program would otherwise take wherever it stands.
  if (args[0] === "memory" && args.includes("restore")) program.enablePositionalOptions();

  try {
    await program.parseAsync(args, { from: "user" });
    return exitCode;
  } catch (error) {
    return reportError(error, args.includes("--json"));
  }
}

function reportError(error: unknown, json: boolean): ExitCode {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.good;
    const problem =
      error.code === "commander.help"
        ? "name a command"
        : error.message.replace(/^error: |\.$/g, "").replace("\n(", " (");
    printError("bad_usage", `${problem}. See noclobber --help.`, json);
  } else if (isNoclobberError(error)) {
    printError(error.code, error.message, json);
  } else {
    // Exit 1 would read as a verdict.
    printError("internal_error", `This is a fault in noclobber; please report it. ${String(error)}`, json);
    console.error(error);
  }
  return EXIT.refused;
}
