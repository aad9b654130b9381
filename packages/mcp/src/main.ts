import { Command } from "commander";
import { defineMcp } from "./command.js";
import { VERSION } from "./version.js";

const program = new Command("noclobber-mcp")
  .version(VERSION)
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2));
await defineMcp(program)
  .parseAsync()
  .catch(async (error) => {
    if (error?.name !== "NoclobberError") throw error;
    (await import("./log.js")).log(`${error.message} [${error.code}]`);
    process.exitCode = 2;
  });
