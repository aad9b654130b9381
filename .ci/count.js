// Adds up vitest's JSON reports.
import { readFileSync } from "node:fs";

const reports = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, "utf8")));
const total = (field) => reports.reduce((sum, report) => sum + report[field], 0);
console.log(
  `${total("numPassedTests")} passed, ${total("numFailedTests")} failed, ${total("numPendingTests")} skipped`,
);
