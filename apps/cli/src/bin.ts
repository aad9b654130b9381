#!/usr/bin/env node
import { ignoreClosedPipe } from "./errors.js";
import { run } from "./program.js";

process.stdout.on("error", ignoreClosedPipe);
process.exitCode = await run(process.argv.slice(2));
