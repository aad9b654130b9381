import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";

const traceLine = (index) =>
  JSON.stringify({
    id: `op ${index}`,
    agent: `agent ${index % 7}`,
    read_set: [`key ${(index >> 1) % 1000}`, `key ${(index + 1) % 1000}`],
    write_set: [`key ${(index >> 1) % 1000}`],
    read_at: 10 * index,
    commit_at: 10 * index + (index % 9001 === 0 ? 25 : 5),
    note: "é".repeat(100),
  });
const LINES = Array.from({ length: 90_000 }, (_, index) => traceLine(index));

/** Checks a file, which is split if it is large, and the same text on standard input, which never is. */
function checkBothWays(text) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "stdin"), text);
  const { status, stdout, stderr } = noclobber(["check", "--json", "stdin"], { cwd, env: { NODE_DEBUG: "worker" } });
  const piped = noclobber(["check", "--json", "-"], { input: text });
  expect([status, stdout]).toEqual([piped.status, piped.stdout]);
  return { json: piped.json, hasThread: stderr.includes("instantiating Worker") };
}

test("a large file is read on two threads, with the findings of one", () => {
  const { json, hasThread } = checkBothWays(`${LINES.join("\n")}\n`);
  expect([json.op_count, hasThread]).toEqual([90_000, availableParallelism() > 1]);
  expect(json.anomalies.length).toBeGreaterThan(0);
});

test("a small file starts no thread", () => {
  expect(checkBothWays(LINES.slice(0, 1000).join("\n")).hasThread).toBe(false);
});

test.for([
  ["a torn line in the head", 100, '{"id": "torn', /line 101/],
  ["a torn line in the tail", 80_000, '{"id": "torn', /line 80,?001/],
  ["an id of the head that the tail repeats", 80_000, traceLine(5), /line 80,?001.*line 6/],
])("%s is named by its line", ([, index, line, message]) => {
  expect(checkBothWays(LINES.with(index, line).join("\n")).json.error.message).toMatch(message);
});

test("a large JSON array is read whole", () => {
  expect(checkBothWays(`[\n${LINES.join(",\n")}\n]`).json.op_count).toBe(90_000);
});
