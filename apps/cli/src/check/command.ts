import { LEVELS, MODELS } from "@noclobber/anomaly/internal";
import type { Command } from "commander";
import type { SetExitCode } from "../errors.js";
import { choice, repeatable, wholeNumber } from "../flag-parsers.js";
import type { CheckFlags } from "./flags.js";

export function defineCheck(program: Command, setExitCode: SetExitCode): void {
  program
    .command("check")
    .description("find lost writes and other anomalies in a trace")
    .argument("<file...>", "the trace, or - for standard input; several files are one run, on one clock")
    .addOption(choice("--model <model>", "the trace's model; by default its field names decide", MODELS))
    .option(
      "--read <tool:argument>",
      "for spans: a tool that reads, and the argument that is its key; repeatable",
      repeatable,
    )
    .option(
      "--write <tool:argument>",
      "for spans: a tool that writes, and the argument that is its key; repeatable",
      repeatable,
    )
    .option("--json", "print the report as one JSON document")
    .option("--html <file>", "also write the report as one self-contained page")
    .option("--follow", "keep reading as the trace grows, until Ctrl-C or the end of standard input")
    .option(
      "--horizon <ops>",
      "with --follow, how many earlier ops each one is checked against (default: 10000)",
      wholeNumber(1),
    )
    .option(
      "--max-findings <n>",
      "list at most this many findings (default: 1000, of which the terminal shows 10)",
      wholeNumber(0),
    )
    .addOption(choice("--require <level>", "exit 1 below this", [...LEVELS, "serializable"]).default("serializable"))
    .option("--strict", "also exit 1 if there is any warning")
    .addOption(choice("--abort-at-or-below <level>", "the gate aborts on these anomalies (default: l0)", LEVELS))
    .addOption(
      choice("--require-approval-at-or-below <level>", "the gate asks for approval on these (default: l1)", LEVELS),
    )
    .action(async (files: string[], flags: CheckFlags) => {
      const { runCheck } = await import("./check.js");
      setExitCode(await runCheck(files, flags));
    });
}
