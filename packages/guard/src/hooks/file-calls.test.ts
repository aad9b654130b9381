import { rmSync } from "node:fs";
import { join } from "node:path";
import { signalled, write } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { restoreCopy } from "../restore.js";
import { createProject, manualClock, numberedLines, SILENT } from "../testing/project.js";

const START = numberedLines(6);
const FIRST_CHANGED = START.replace("line 1", "one");

/** A has read the file, and B has then added a line. */
async function staleProject(options = {}, client = "claude") {
  const project = createProject({ "f.md": START }, { git: false, ...options });
  const a = project.agent("a", client);
  const b = project.agent("b");
  await a.read("f.md");
  await b.edit("f.md", "line 6\n", "line 6\nfrom B\n");
  return { project, a, b };
}

const copyIdIn = (told) => /guard restore (\w+)/.exec(told)[1];
const patch = (body) => ["apply_patch", { command: `*** Begin Patch\n${body}\n*** End Patch` }];

test("a merge does not count as a read, so the next whole write is merged again", async () => {
  const { project, a } = await staleProject();
  await a.write("f.md", FIRST_CHANGED);
  expect((await a.write("f.md", `zero\n${FIRST_CHANGED}`)).told).toContain("noclobber merged");
  expect(project.text("f.md")).toBe(`zero\n${FIRST_CHANGED}from B\n`);
});

test("with merging off, a stale write is refused until the file is read again", async () => {
  const { a } = await staleProject({ merge: false });
  for (const _attempt of [1, 2]) expect(await a.write("f.md", FIRST_CHANGED)).toMatchObject({ refused: true });
  await a.read("f.md");
  expect(await a.write("f.md", FIRST_CHANGED)).toEqual(SILENT);
});

test("a person's edit is protected, also outside a repository", async () => {
  const project = createProject({ "f.md": START }, { git: false });
  const a = project.agent("a");
  await a.read("f.md");
  project.save({ "f.md": START.replace("line 1", "by hand") });
  expect((await a.write("f.md", FIRST_CHANGED)).told).toMatch(/refused.*someone else.*by hand/s);
});

test("a subagent has not seen what its parent has", async () => {
  const project = createProject();
  await project.agent("a").write("f.md", "from the parent\n");
  expect(await project.agent("a", "claude", "child").write("f.md", "x\n")).toMatchObject({ refused: true });
});

test("a client that drops the merged text is found out, and the lines can be restored", async () => {
  const { project, a } = await staleProject();
  const call = await a.start.write("f.md", FIRST_CHANGED);
  call.act(FIRST_CHANGED);
  const { notice } = await call.report();
  expect(notice).toMatch(/destroyed work in "f.md" by claude session b.*from B/s);
  const { outcome, undo } = await restoreCopy(copyIdIn(notice), project.parts);
  expect([outcome, project.text("f.md")]).toEqual(["merged", `${FIRST_CHANGED}from B\n`]);
  expect(await restoreCopy(copyIdIn(notice), project.parts)).toMatchObject({ outcome: "unchanged" });
  // The restored line is still one that A has not seen.
  expect((await a.write("f.md", FIRST_CHANGED)).told).toContain("noclobber merged");
  await restoreCopy(undo, project.parts);
  expect(project.text("f.md")).toBe(FIRST_CHANGED);
});

test("a write whose first hook never ran is reviewed by the second", async () => {
  const { project, a } = await staleProject();
  project.save({ "f.md": FIRST_CHANGED });
  const tool_input = { file_path: "f.md", content: FIRST_CHANGED };
  const { notice } = await a.send({
    hook_event_name: "PostToolUse",
    session_id: "a",
    cwd: project.root,
    tool_name: "Write",
    tool_input,
  });
  expect(notice).toMatch(/destroyed.*from B/s);
});

test.for([
  ["two writes at one instant take turns", {}, ["from A", "from B"]],
  ["control: with no leases, one of them is lost", { leases: { take() {}, holdersOf: () => [] } }, ["from A"]],
])("%s", async ([, parts, expected]) => {
  const waiting = [];
  const clock = { now: () => 1, sleep: () => new Promise((resolve) => waiting.push(resolve)) };
  const project = createProject({ "f.md": START }, { git: false, clock, ...parts });
  const [a, b] = [project.agent("a"), project.agent("b")];
  await Promise.all([a.read("f.md"), b.read("f.md")]);
  const first = await a.start.write("f.md", `${START}from A\n`);
  const second = b.write("f.md", `${START}from B\n`);
  if (waiting.length === 0) await second;
  await first.finish();
  for (const wake of waiting) wake();
  await second;
  expect(project.text("f.md").match(/from ./g)).toEqual(expected);
});

// Each of these runs before the call under test begins. It returns a function, which runs while that call is under way.
const OTHER_CALLS = {
  async "wrote, and its second hook was killed"(agent) {
    (await agent.start.edit("f.md", "line 1\n", "one\n")).act();
    return () => {};
  },
  async "ends first"(agent) {
    return (await agent.start.edit("f.md", "line 1\n", "one\n")).finish;
  },
  async "cannot match"(agent) {
    return () => agent.start.edit("f.md", "no such line\n", "x\n");
  },
};

test.for(Object.keys(OTHER_CALLS))("a call keeps its lease when another call of its agent %s", async (name) => {
  const [isWaiting, mayGoOn] = [signalled(), signalled()];
  const clock = {
    ...manualClock(),
    sleep() {
      isWaiting.fire("waits");
      return mayGoOn;
    },
  };
  const project = createProject({ "f.md": START }, { git: false, clock });
  const [a, b] = [project.agent("a"), project.agent("b")];
  await Promise.all([a.read("f.md"), b.read("f.md")]);
  const endOtherCall = await OTHER_CALLS[name](a);
  // Longer than a write that is on disk keeps its lease, and shorter than a whole lease.
  clock.advance(2000);
  const call = await a.start.edit("f.md", "line 3\n", "from A\n");
  await endOtherCall();

  const rival = b.write("f.md", `${START}from B\n`);
  expect(await Promise.race([isWaiting, rival])).toBe("waits");
  await call.finish();
  clock.advance(project.parts.leaseMs);
  mayGoOn.fire();
  await rival;
  expect(project.text("f.md").match(/from ./g)).toEqual(["from A", "from B"]);
});

test("a write that lands after its lease ran out is reported as a loss", async () => {
  const project = createProject({ "f.md": START }, { git: false, clock: manualClock() });
  const [a, b] = [project.agent("a"), project.agent("b")];
  await a.read("f.md");
  const awaitingPermission = await a.start.write("f.md", FIRST_CHANGED);
  expect(await b.edit("f.md", "line 6\n", "from B\n")).toEqual(SILENT);
  expect((await awaitingPermission.finish()).told).toMatch(/destroyed.*session b.*from B/s);
});

test("a write whose second hook was killed holds the next agent up only briefly, and keeps its author", async () => {
  const clock = manualClock();
  const project = createProject({}, { git: false, clock });
  (await project.agent("a").start.write("f.md", "from A\n")).act();
  const start = clock.now();
  expect((await project.agent("b").write("f.md", "x\n")).told).toMatch(/refused.*by claude session a/);
  expect(clock.now() - start).toBeLessThan(project.parts.leaseMs / 2);
});

test("an edit that cannot match holds nobody up", async () => {
  const clock = manualClock();
  const { a, b } = await staleProject({ clock }, "opencode");
  await a.start.edit("f.md", "no such line\n", "x\n");
  const start = clock.now();
  await b.edit("f.md", "line 1\n", "one\n");
  expect(clock.now()).toBe(start);
});

test("an edit that the client matches loosely, over an unseen line, is a loss", async () => {
  const { project, a } = await staleProject({}, "gemini");
  const input = { file_path: "f.md", old_string: "line 5\nline six\n", new_string: "end\n" };
  const { told } = await a.call("replace", input, () => project.save({ "f.md": `${numberedLines(4)}end\n` }) && {});
  expect(told).toMatch(/destroyed.*from B/s);
});

test("a patch may not delete unseen work or move a file onto it, and moving the work does not make it seen", async () => {
  const { project, a } = await staleProject({}, "codex");
  await a.write("own.md", "mine\n");
  for (const body of ["*** Delete File: f.md", "*** Update File: own.md\n*** Move to: f.md"])
    expect(await a.call(...patch(body))).toMatchObject({ refused: true });
  const move = () => project.sh("mv f.md g.md");
  expect(await a.call(...patch("*** Update File: f.md\n*** Move to: g.md"), move)).toEqual(SILENT);
  expect((await a.write("g.md", START)).told).toMatch(/refused.*from B/s);
});

test("a write passes with one line when another file that the agent read has changed, and only once", async () => {
  const { a } = await staleProject();
  expect(await a.write("other.md", "x\n")).toEqual({
    refused: false,
    told: expect.stringMatching(/^[^\n]*"f.md" changed after you read it[^\n]*$/),
  });
  expect(await a.write("other.md", "y\n")).toEqual(SILENT);
});

test("an agent that writes a file which someone deleted is told so", async () => {
  const { project, a } = await staleProject();
  rmSync(join(project.root, "f.md"));
  expect((await a.write("f.md", START)).told).toContain("deleted or moved");
});

test("what the user's formatting hook does after a write is the agent's own", async () => {
  const project = createProject();
  const a = project.agent("a");
  await a.write("f.js", "let x = 'a'\n");
  project.save({ "f.js": 'let x = "a";\n' });
  expect(await a.write("f.js", "let y = 'a'\n")).toEqual(SILENT);

  project.save({ "f.js": "let y = 'by hand'\n" });
  expect(await a.write("f.js", "let z = 'a'\n")).toMatchObject({ refused: true });
});

test("a tool that says what it replaced reveals a loss that no hook could see", async () => {
  const project = createProject({ "f.md": START }, { git: false });
  const a = project.agent("a");
  await a.read("f.md");
  const { told } = await a.call("Write", { file_path: "f.md", content: FIRST_CHANGED }, () => {
    project.save({ "f.md": `${FIRST_CHANGED}saved just after\n` });
    return { originalFile: `${START}saved just before\n` };
  });
  expect(told).toMatch(/destroyed.*saved just before/s);
  await a.write("f.md", `zero\n${FIRST_CHANGED}`);
  expect(project.text("f.md")).toContain("saved just after");
});

test("when the guard is installed twice, the second hook changes nothing", async () => {
  const { project, a } = await staleProject({}, "gemini");
  const call = await a.start.write("f.md", FIRST_CHANGED);
  call.act();
  const tool_input = { file_path: "f.md", content: call.merged };
  const payload = {
    hook_event_name: "AfterTool",
    session_id: "a",
    cwd: project.root,
    tool_name: "write_file",
    tool_input,
  };
  const replies = await Promise.all([a.send(payload), a.send(payload)]);
  expect(replies.map(({ notice }) => notice)).toEqual([expect.stringContaining("merged"), undefined]);
  await a.write("f.md", FIRST_CHANGED);
  expect(project.text("f.md")).toContain("from B");
});

test("a restore that cannot write to the store, as in a sandbox, changes nothing and says what to do", async () => {
  const { project, a } = await staleProject();
  const call = await a.start.write("f.md", FIRST_CHANGED);
  call.act(FIRST_CHANGED);
  const id = copyIdIn((await call.report()).notice);
  write(project.store, { tmp: null });
  write(project.store, { tmp: "a file where a folder should be" });
  await expect(restoreCopy(id, project.parts)).rejects.toMatchObject({
    code: "cannot_write",
    message: expect.stringContaining("sandbox"),
  });
  expect(project.text("f.md")).toBe(FIRST_CHANGED);
});
