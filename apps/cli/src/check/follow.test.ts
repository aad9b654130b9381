import { appendFileSync, renameSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { jsonLines, LOST, noclobber, op, SKEW, saveFile, startCli } from "../testing/cli.js";

test("findings are printed as a file grows, a half-written line is waited for, and Ctrl-C gives the report", async () => {
  const later = jsonLines(SKEW);
  const path = saveFile(jsonLines(LOST) + later.slice(0, 30));
  const { child, printed, ended } = startCli(["check", path, "--follow"]);
  await printed("was lost to alice");
  appendFileSync(
    path,
    `${later.slice(30)}${jsonLines([op("e", "eve", [], [], 20, 21, { depends_on: ["f"] }), op("f", "fay", [], [], 20, 22)])}`,
  );
  await printed("eve (e) committed before fay (f)");
  appendFileSync(path, `${jsonLines([op("g", "gil", [], [], 30, 31)])}{"id":"half`);
  child.kill("SIGINT");
  expect(await ended).toMatchObject({ status: 1, stderr: "", stdout: expect.stringContaining("7 ops checked") });
});

test("write skew is announced while the pipe is still open, and a signal ends the wait", async () => {
  const { child, printed, ended } = startCli(["check", "-", "--follow"]);
  child.stdin.write(jsonLines(SKEW));
  await printed("No serial order explains");
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ status: 1, stderr: "", stdout: expect.stringContaining("Write skew") });
});

test("several files are followed at once", async () => {
  const paths = [saveFile([LOST[0]]), saveFile("")];
  const { child, printed, ended } = startCli(["check", ...paths, "--follow"]);
  appendFileSync(paths[1], jsonLines([LOST[1]]));
  await printed("was lost to alice");
  child.kill("SIGINT");
  expect((await ended).status).toBe(1);
});

test.for([
  ["cut short", (path) => truncateSync(path)],
  ["replaced", (path) => renameSync(saveFile([...LOST, ...SKEW]), path)],
])("a file that is %s ends the check with an error", async ([, change]) => {
  const path = saveFile(LOST);
  const { printed, ended } = startCli(["check", path, "--follow"]);
  await printed("was lost");
  change(path);
  expect(await ended).toMatchObject({ status: 2, stderr: expect.stringContaining("trace_replaced") });
});

test("a run that reached past the horizon does not pass", () => {
  const ops = Array.from({ length: 20 }, (_, index) =>
    op(`op${index}`, "a", ["k"], ["k"], 2 * index + 1, 2 * index + 2),
  );
  const follow = (trace) =>
    noclobber(["check", "-", "--follow", "--horizon", "3", "--json"], { input: jsonLines(trace) });
  expect(follow(ops)).toMatchObject({ status: 0, json: { past_horizon: 0 } });
  expect(follow([...ops, op("slow", "b", ["k"], [], 0, 99)])).toMatchObject({ status: 1, json: { past_horizon: 1 } });
});
