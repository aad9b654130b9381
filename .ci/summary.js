// Sums up vitest's JSON reports. It names each failure again, so that the end of a long log is enough to find it.
import { readFileSync } from "node:fs";
import { basename, relative } from "node:path";
import { stripVTControlCharacters } from "node:util";

const MAX_MESSAGE_LENGTH = 1500;

function printFailure(title, message) {
  console.log(`FAILED ${title}\n${stripVTControlCharacters(message).slice(0, MAX_MESSAGE_LENGTH)}\n`);
}

const totals = { passed: 0, failed: 0, skipped: 0 };
for (const path of process.argv.slice(2)) {
  const report = JSON.parse(readFileSync(path, "utf8"));
  totals.passed += report.numPassedTests;
  totals.failed += report.numFailedTests;
  totals.skipped += report.numPendingTests;
  for (const file of report.testResults) {
    const place = `${basename(path, ".json")}: ${relative(".", file.name)}`;
    // A file has a message of its own if it failed outside its tests, as in an import or a hook.
    if (file.message) printFailure(place, file.message);
    for (const test of file.assertionResults) {
      if (test.status === "failed") printFailure(`${place} > ${test.fullName}`, test.failureMessages.join("\n"));
    }
  }
}
console.log(`${totals.passed} passed, ${totals.failed} failed, ${totals.skipped} skipped`);
