import { type Command, Option } from "commander";
import type { SetExitCode } from "../errors.js";
import { parseSince } from "../flag-parsers.js";
import type { AuditFlags } from "./flags.js";

export function defineAudit(program: Command, setExitCode: SetExitCode): void {
  program
    .command("audit")
    .description("find lost writes in the transcripts of Claude Code, Codex, Gemini CLI and opencode")
    .argument("[dir]", "the folder in which the agents worked", ".")
    .option("--since <time>", "only writes from this time on, such as 2d or 2026-03-01", parseSince)
    .option("--json", "print one JSON document")
    .addOption(new Option("--patch", "print a diff, for git apply, that puts the missing lines back").conflicts("json"))
    .action(async (folder: string, flags: AuditFlags) => {
      const { runAudit } = await import("./audit.js");
      setExitCode(runAudit(folder, flags));
    });
}
