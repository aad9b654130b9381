#!/usr/bin/env node
import { run } from "./program.js";

// A reader such as `head` may leave early. The exit code must still be the verdict's.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});
process.exitCode = await run(process.argv.slice(2));
