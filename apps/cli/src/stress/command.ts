import type { Command } from "commander";
import type { SetExitCode } from "../errors.js";
import { choice, wholeNumber } from "../flag-parsers.js";
import type { StressFlags } from "./flags.js";

export function defineStress(program: Command, setExitCode: SetExitCode): void {
  program
    .command("stress")
    .description("search for concurrency bugs, in noclobber's own suites or in your scenario")
    .argument("[suite]", "the suite to run; by default, all")
    .argument("[mode]", "the mode of it to run; by default, all")
    .option("--seeds <n>", "how many seeded runs a mode makes; with --file, the most runs", wholeNumber(1))
    .option("--seed <n>", "the seed that they come from (default: 1)", wholeNumber(0))
    .option("--mutants", "run the mutants, each of which must be caught")
    .option("--list", "list the suites, modes and mutants")
    .option("--file <module>", "run the scenario or the suite that this module exports by default")
    .addOption(
      choice("--strategy <name>", "with --file, how to search (default: exhaustive)", [
        "exhaustive",
        "reduced",
        "pct",
        "random",
      ]),
    )
    .option("--replay <token>", "run only the schedule of a failure")
    .option("--json", "print the results as one JSON document")
    .action(async (suite: string | undefined, mode: string | undefined, flags: StressFlags) => {
      const { runStress } = await import("./stress.js");
      setExitCode(await runStress({ suite, mode, flags }));
    });
}
