import type { Command } from "commander";
import type { SetExitCode } from "../errors.js";

export function defineDemo(program: Command, setExitCode: SetExitCode): void {
  program
    .command("demo")
    .description("run parallel agents on a file and on a store, with and without noclobber, and compare what is lost")
    .option("--json", "print one JSON document")
    .action(async (flags: { json?: boolean }) => {
      const { runDemo } = await import("./demo.js");
      setExitCode(await runDemo(flags));
    });
}
