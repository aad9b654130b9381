// The entry point of `noclobber-mcp`.
import { isNoclobberError } from "@noclobber/errors";
import { Command } from "commander";
import { defineMcp } from "./command.js";
import { VERSION } from "./version.js";

/** The exit code for a mistake in the arguments, and for any other expected error. */
const EXIT_ERROR = 2;

const program = new Command("noclobber-mcp")
  .version(VERSION)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT_ERROR));
await defineMcp(program)
  .parseAsync()
  .catch(async (error) => {
    if (!isNoclobberError(error)) throw error;
    const { log } = await import("./log.js");
    log(`${error.message} [${error.code}]`);
    process.exitCode = EXIT_ERROR;
  });
