import { readFileSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { analyze, gate } from "@noclobber/anomaly";
import { outsideData } from "@noclobber-tooling/testing";
import { describe, expect, test } from "vitest";
import {
  jsonLines,
  LOST,
  lostUpdateNamed,
  noclobber,
  op,
  runOnTerminal,
  SAFE,
  SKEW,
  saveFile,
  startCli,
} from "../testing/cli.js";

const check = (ops, ...flags) => noclobber(["check", saveFile(ops), ...flags]);
const MISSPELT = [{ id: "a", read_set: ["k"], wirte_set: ["k"] }];
const SPANS = [{ id: "a", name: "span", writes: ["k"] }];
/** Ops that all read one key before any of them writes it. */
const overlappingOps = (size) =>
  Array.from({ length: size }, (_, index) => op(`op${index}`, "a", ["k"], ["k"], index, size + index));

test("every real trace gives its expected level and kinds, whole and followed", (context) => {
  const folder = outsideData(context, "traces");
  const expected = Object.entries(JSON.parse(readFileSync(join(folder, "expected.json"), "utf8")));
  expect(expected.length).toBeGreaterThan(0);
  for (const [name, { level, anomalies }] of expected) {
    const path = join(folder, name);
    for (const { status, json } of [
      noclobber(["check", path, "--json"]),
      noclobber(["check", "-", "--follow", "--json"], { input: readFileSync(path) }),
    ]) {
      const kinds = [...new Set(json.anomalies.map(({ anomaly }) => anomaly))].sort();
      expect([name, json.model, json.level, kinds, status]).toEqual([
        name,
        "paper",
        level,
        anomalies,
        level === "l4" ? 0 : 1,
      ]);
    }
  }
});

describe("the report for a person", () => {
  test("gives the verdict first, then whose write was lost to whom, a timeline, the fix and the hottest keys", () => {
    expect(check(LOST)).toMatchObject({
      status: 1,
      stderr: "",
      stdout: `Not safe: a write was lost.
Level l1 in the schedule model, not serializable. 2 ops checked.

1. Lost write (stale_generation, needs approval)
   The write to "plan" by bob (b) was lost to alice (a), which read it before that write and wrote over it afterwards.
     alice (a)  ○───────────────────────●  1 → 4
     bob (b)            ○───────●          2 → 3
   Fix: Have alice (a) check at commit that "plan" is unchanged, and if not, read it again and regenerate.

○ read  ● commit. Time runs to the right, in order but not to scale.

Hottest keys
   key     contended ops  writes
   "plan"  1              2
`,
    });
  });

  test("says so when a run is safe, and holds back when there is a warning", () => {
    expect(check(SAFE)).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Safe: /) });
    expect(check(MISSPELT).stdout).toMatch(/^No anomaly was found, but read the warnings.*did you mean/s);
  });

  test("names write skew, with its fix", () => {
    expect(check(SKEW)).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^Not safe.*Level l4.*Write skew.*Fix: Have bob \(d\)/s),
    });
  });

  test("shows ten findings, among them a rare kind, and says that there are more", () => {
    const tools = [
      op("t1", "a", [], [], 900, 909, { tools_read: ["t"] }),
      op("t2", "b", [], [], 901, 902, { tools_written: ["t"] }),
    ];
    const { stdout } = check([...overlappingOps(8), ...tools]);
    expect(stdout.match(/^\d+\. /gm)).toHaveLength(10);
    expect(stdout).toMatch(
      /^Not safe: 7 writes were lost, and a tool changed.*10\. Tool changed in use.*19 more findings not shown/s,
    );
  });

  test("keeps a trace's control characters from the terminal, in reports, JSON and errors", () => {
    const controlCharacters = "\u001b[2J\u009b\r\nSafe\u202e\u0007";
    const runs = [
      check(lostUpdateNamed(controlCharacters)),
      check(lostUpdateNamed(controlCharacters), "--json"),
      check(`${controlCharacters}`),
      check([{ id: controlCharacters }, { id: controlCharacters }]),
      noclobber(["check", controlCharacters]),
      noclobber(["check", "-", "--follow"], { input: jsonLines(lostUpdateNamed(controlCharacters)) }),
    ];
    for (const { stdout, stderr } of runs) {
      expect(stdout + stderr).toContain("\\u001b[2J");
      expect((stdout + stderr).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
      expect(stdout + stderr).not.toMatch(/^Safe/m);
    }
    expect(runs[1].json.anomalies[0].key).toBe(controlCharacters);
  });

  test("has colour on a terminal, unless NO_COLOR is set", (context) => {
    expect(runOnTerminal(context, ["check", saveFile(LOST)])).toContain("\u001b[31m");
    expect(runOnTerminal(context, ["check", saveFile(LOST)], { NO_COLOR: "1" })).toMatch(/^Not safe/);
  });

  test("comes after a progress bar, on a terminal and for a big file only", (context) => {
    const big = saveFile(LOST.map((lostOp) => ({ ...lostOp, note: "x".repeat(5 * 2 ** 20) })));
    expect(runOnTerminal(context, ["check", big])).toMatch(/% reading.*100% checking.*Not safe/s);
    expect(runOnTerminal(context, ["check", saveFile(LOST)])).not.toContain("reading");
    expect(noclobber(["check", big]).stderr).toBe("");
  });
});

test("--json prints the library's report, with the decision under gate", () => {
  const report = analyze(overlappingOps(5), { maxFindings: 3 });
  const policy = { abort_at_or_below: "l1", require_approval_at_or_below: "l3" };
  const { json } = check(
    overlappingOps(5),
    "--json",
    "--max-findings",
    "3",
    "--abort-at-or-below",
    "L1",
    "--require-approval-at-or-below",
    "l3",
  );
  expect(json).toEqual({ ...report, gate: gate(report, policy) });
});

test.for([
  [LOST, "l1", 0],
  [LOST, "l2", 1],
  [SKEW, "l4", 0],
  [SKEW, "serializable", 1],
])("--require sets what is good enough (%#)", ([ops, level, status]) => {
  expect(check(ops, "--require", level).status).toBe(status);
});

test("--strict fails on any warning, and only then", () => {
  expect(check(MISSPELT).status).toBe(0);
  expect(check(MISSPELT, "--strict")).toMatchObject({ status: 1, stdout: expect.stringContaining("--strict") });
  const input = jsonLines(MISSPELT);
  expect(noclobber(["check", "-", "--follow", "--json", "--strict", "--require", "l0"], { input }).status).toBe(1);
  expect(check(SAFE, "--strict").status).toBe(0);
});

test("a followed run in which nothing was checked is refused, and replaces an earlier page that said Safe", () => {
  const page = saveFile("<h1>Safe</h1>", "report.html");
  const run = noclobber(["check", "-", "--follow", "--require", "l0", "--html", page], { input: jsonLines(SPANS) });
  expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("[nothing_checked]") });
  expect(readFileSync(page, "utf8")).toContain('<h1 class="bad">Nothing was checked');
});

test("several files, and standard input, are one run", () => {
  const { json } = noclobber(["check", saveFile([LOST[0]]), "-", saveFile(JSON.stringify(SKEW)), "--json"], {
    input: jsonLines([LOST[1]]),
  });
  expect(json).toMatchObject({ op_count: 4, level: "l1" });
});

test("a reader that leaves early does not change the exit code", async () => {
  const { child, ended } = startCli(["check", saveFile(overlappingOps(100)), "--json"]);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ status: 1, stderr: "" });
});

describe("a refusal is exit 2, with a code and no stack trace", () => {
  const oversized = () => {
    const path = saveFile("");
    truncateSync(path, 2 ** 31 + 1);
    return [path];
  };
  const twice = (...between) => {
    const path = saveFile(LOST, "trace.txt");
    return [path, ...between, path];
  };

  test.for([
    ["a missing file", () => ["absent.jsonl"], "cannot_read", /absent.jsonl: no such file/],
    ["a folder", () => [dirname(saveFile(""))], "cannot_read", /is a folder/],
    ["a file given twice", twice, "bad_usage", /given twice/],
    ["an empty trace", () => [saveFile("\n")], "empty_trace", /nothing to check/],
    [
      "another tool's export",
      () => [saveFile(SPANS)],
      "nothing_checked",
      /did you mean "write_set".*nothing was checked/,
    ],
    ["a broken line", () => [saveFile(`${jsonLines(LOST)}{"id":\n`)], "invalid_json", /trace.jsonl, line 3/],
    ["an oversized file", oversized, "too_large", /2 GiB/],
    ["the wrong model", () => [saveFile(LOST), "--model", "paper"], "mixed_models", /read_at/],
    ["no file", () => [], "bad_usage", /missing required argument/],
    ["an unknown flag", () => [saveFile(LOST), "--folow"], "bad_usage", /Did you mean --follow/],
    ["an unknown level", () => [saveFile(LOST), "--require", "l9"], "bad_usage", /l0, l1/],
    ["a count that is no number", () => [saveFile(LOST), "--max-findings", "1e3"], "bad_usage", /whole number/],
    ["a horizon without --follow", () => [saveFile(LOST), "--horizon", "5"], "bad_usage", /needs --follow/],
    ["a page over the trace", () => twice("--html"), "bad_usage", /would overwrite/],
    ["a page over another trace", () => ["--html", saveFile(LOST), saveFile(SAFE)], "bad_usage", /would overwrite/],
    ["a page in no folder", () => [saveFile(LOST), "--html", "/absent/page.html"], "cannot_write", /no such file/],
  ])("%s", ([, makeArgs, code, message]) => {
    const args = ["check", ...makeArgs()];
    const { status, stderr } = noclobber(args);
    expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^noclobber: .*\\[${code}\\]\n$`))]);
    const asJson = noclobber([...args, "--json"]);
    expect([asJson.status, asJson.json]).toEqual([2, { error: { code, message: expect.stringMatching(message) } }]);
  });
});
