import { cpSync, readdirSync, readFileSync, realpathSync, renameSync } from "node:fs";
import { join } from "node:path";
import { openDatabase } from "@noclobber/sqlite";
import { outsideData, scratchFolder, write } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { noclobber, runOnTerminal } from "../testing/cli.js";

const audit = (args, env) => noclobber(["audit", ...args], { env: { PATH: process.env.PATH, ...env } });

/** Two opencode sessions, of which the second overwrites the first one's line. */
function opencodeLoss(name, line) {
  const project = realpathSync(write(scratchFolder(), { [name]: "second\n" }));
  const data = write(scratchFolder(), { "opencode/log": "" });
  const database = openDatabase(join(data, "opencode/opencode.db"));
  database.pragma("journal_mode = WAL");
  database.exec(`CREATE TABLE session (id, directory, time_created, time_updated);
    CREATE TABLE part (id, session_id, time_created, data)`);
  for (const [index, content] of [`${line}\n`, "second\n"].entries()) {
    const start = Date.parse("2026-03-01T10:00:00Z") + index * 1000;
    const state = { status: "completed", input: { filePath: name, content }, time: { start, end: start + 1 } };
    const part = JSON.stringify({ type: "tool", tool: "write", callID: "call", state });
    database.prepare("INSERT INTO session VALUES (?, ?, ?, ?)").run(`ses_${index}`, project, start, start);
    database.prepare("INSERT INTO part VALUES (?, ?, ?, ?)").run(`prt_${index}`, `ses_${index}`, start, part);
  }
  database.close();
  return { project, data, env: { HOME: scratchFolder(), XDG_DATA_HOME: data } };
}

test("it names exactly the four losses in the recorded transcripts", (context) => {
  const source = outsideData(context, "agents/transcripts");
  const home = scratchFolder();
  for (const client of ["claude", "codex", "gemini"])
    cpSync(join(source, `dot-${client}`), join(home, `.${client}`), { recursive: true });
  renameSync(join(home, ".gemini/tmp/project/dot-project_root"), join(home, ".gemini/tmp/project/.project_root"));
  const expected = JSON.parse(readFileSync(join(source, "expected.json"), "utf8"));
  const agent = ({ client, session }) => ({ client, session });

  const { status, json } = audit([expected.project, "--json"], { HOME: home });
  expect(json.losses).toMatchObject(
    expected.losses.map(({ path, lines, lost_by, overwritten_by }) => ({
      path,
      lines,
      lost_by: agent(lost_by),
      overwritten_by: agent(overwritten_by),
      still_missing: true,
    })),
  );
  expect(json).toMatchObject({ suspects: [], coverage: { transcripts: 8, writes: 8, writes_not_followed: 0 } });
  expect(status).toBe(1);
});

test("no transcripts is exit 2, and says where it looked", () => {
  const home = scratchFolder();
  const { status, json } = audit([scratchFolder(), "--json"], { HOME: home, CODEX_HOME: join(home, "elsewhere") });
  expect(status).toBe(2);
  expect(json.error.code).toBe("no_transcripts");
  expect(json.error.message).toContain(join(home, "elsewhere/sessions"));
});

test("it prints the loss and what it read, and leaves opencode's files as they were", () => {
  const { project, data, env } = opencodeLoss("notes.md", "first");
  const snapshot = () => [readdirSync(join(data, "opencode")), readFileSync(join(data, "opencode/opencode.db"), "hex")];
  const before = snapshot();
  const { status, stdout } = audit([project], env);
  expect(status).toBe(1);
  expect(stdout).toContain("LOST  notes.md: 1 line, still missing");
  expect(stdout).toContain("Read 2 transcripts (opencode 2) with 2 writes");
  expect(snapshot()).toEqual(before);
});

test("a terminal gets a progress bar, and no control character from a transcript", (context) => {
  const { project, env } = opencodeLoss("a\u001b]0;name\u0007.md", "b\u001b]0;line\u0007");
  for (const flags of [[], ["--patch"]]) {
    const printed = runOnTerminal(context, ["audit", project, ...flags], env);
    expect(printed).toContain("reading transcripts");
    expect(printed).toContain("b\\u001b]0;line");
    expect(printed).not.toContain("\u001b]");
  }
});
