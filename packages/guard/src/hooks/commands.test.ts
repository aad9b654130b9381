import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readLog } from "../log.js";
import { restoreCopy } from "../restore.js";
import { createProject, manualClock, numberedLines, SILENT } from "../testing/project.js";

const START = numberedLines(6);

/** A has read docs/f.md. B has then added a line to it, and created new.md. */
async function sharedProject(options) {
  const project = createProject({ "docs/f.md": START, "own.md": START, ".gitignore": "dist\n" }, options);
  const a = project.agent("a");
  const b = project.agent("b");
  await a.read("docs/f.md");
  await b.edit("docs/f.md", "line 6\n", "line 6\nfrom B\n");
  await b.write("new.md", "from B\n");
  return { project, a, b };
}

async function refusedAmong(agent, commands) {
  const refused = [];
  for (const command of commands) if ((await agent.shell(command)).refused) refused.push(command);
  return refused;
}

test("commands that plainly destroy unseen work are refused", async () => {
  const { a } = await sharedProject();
  const commands = [
    "cd docs && echo x > f.md",
    "echo x | tee new.md",
    "cp own.md new.md",
    "echo x > f.md; mv f.md docs",
    "rm docs/*.md",
    "rm {own,new}.md",
    "rm -r docs",
    "git restore docs",
    "git checkout docs/f.md",
    "git checkout main '*.md'",
    "git reset --hard",
    "git stash",
    "git clean -f",
  ];
  expect(await refusedAmong(a, commands)).toEqual(commands);
});

test("commands that leave that work alone pass", async () => {
  const { project, a } = await sharedProject();
  const commands = [
    "echo x >> docs/f.md",
    "sed s/x/y/ docs/f.md > tmp && mv tmp docs/f.md",
    "[ -f new.md ] || echo x > new.md",
    "ln -s new.md link && true",
    "rm link",
    "echo x > own.md",
    "git checkout -- own.md",
    "git branch docs",
    "git checkout docs",
    "mv new.md moved.md",
  ];
  for (const command of commands)
    expect((await a.shell(command)).told, command).not.toMatch(/refused|destroyed|did not check/);
  expect(project.text("docs/f.md")).toContain("from B");
  // Neither changing nor moving a file shows the agent what is in it.
  expect(await refusedAmong(a, ["rm moved.md", "rm docs/f.md"])).toHaveLength(2);
});

test("git may not take a running agent's work even once it is seen, and the refusal gives a narrower command", async () => {
  const clock = manualClock();
  const { a } = await sharedProject({ clock });
  await a.read("docs/f.md");
  await a.edit("own.md", "line 1\n", "one\n");
  expect((await a.shell("git stash")).told).toMatch(/"docs\/f.md", by claude session b.*git stash push -- own.md\n/s);
  clock.advance(31 * 60_000);
  expect(await a.shell("git checkout .")).toEqual(SILENT);
});

test("an ended agent's unseen work may be stashed but not discarded, and is still unseen when it comes back", async () => {
  const { a, b } = await sharedProject();
  await b.end();
  expect(await a.shell("git checkout .")).toMatchObject({ refused: true });
  for (const command of ["git stash", "git stash pop"]) expect(await a.shell(command)).toEqual(SILENT);
  expect(await a.shell("echo x > docs/f.md")).toMatchObject({ refused: true });
});

test("committing someone's work and switching branches loses nothing", async () => {
  const { a } = await sharedProject();
  expect(await a.shell("git checkout -qb work && git add -A && git commit -qm all && git checkout -q main")).toEqual(
    SILENT,
  );
});

test("what a script destroys is told at once, logged, and restored", async () => {
  const { project, a } = await sharedProject();
  project.save({ "draft.md": "by hand\n", "tidy.sh": "rm draft.md; sed -i '/from B/d; s/line 1/one/' docs/f.md\n" });
  const { told } = await a.shell("sh tidy.sh");
  expect(told).toMatch(/"docs\/f.md" by claude session b/);
  expect(told).toMatch(/"draft.md" by someone else/);
  const losses = readLog({ path: project.root, limit: 0 }, project.parts).entries;
  for (const { id } of losses) await restoreCopy(id, project.parts);
  expect(project.text("draft.md")).toBe("by hand\n");
  expect(project.text("docs/f.md")).toBe(`${START.replace("line 1", "one")}from B\n`);
});

test("what another agent does while a command runs is not the command's own", async () => {
  const project = createProject({ "f.md": START, "g.md": START, "h.md": START });
  const [a, b] = [project.agent("a"), project.agent("b")];
  for (const name of ["f.md", "g.md", "h.md"]) await a.read(name);
  const tests = await a.start.shell("sh /dev/null");
  await b.edit("f.md", "line 6\n", "from B\n");
  // These two have written, but their hooks have not yet reported.
  const edit = await b.start.edit("g.md", "line 6\n", "from B\n");
  const script = await b.start.shell("eval 'echo from B >> h.md'");
  for (const call of [edit, script]) call.act();
  expect(await tests.finish()).toEqual(SILENT);
  for (const call of [edit, script]) await call.report();
  const overwrites = ["f.md", "g.md", "h.md"].map((name) => `echo x > ${name}`);
  expect(await refusedAmong(a, overwrites)).toEqual(overwrites);
});

test("a script that overwrites an edit which was made while it ran is a loss", async () => {
  const project = createProject({ "f.md": START });
  const script = await project.agent("a").start.shell("eval 'echo x > f.md'");
  await project.agent("b").edit("f.md", "line 6\n", "from B\n");
  expect((await script.finish()).told).toMatch(/destroyed.*from B/s);
});

test("an ignored file is nobody's work, unless another agent's file tool wrote it", async () => {
  const { project, a, b } = await sharedProject();
  project.save({ "dist/out.js": "built\n" });
  expect(await a.shell("rm -rf dist")).toEqual(SILENT);
  await b.write("dist/notes.md", "from B\n");
  expect(await refusedAmong(a, ["rm -rf dist", "git clean -fdX"])).toHaveLength(2);
});

test("the log of the agent's own server is its own, however it grows", async () => {
  const project = createProject();
  const a = project.agent("a");
  await a.shell("echo started > server.log & wait");
  project.save({ "server.log": "started\nrequest\n" });
  expect(await a.shell("rm server.log")).toEqual(SILENT);
});

test("git init does not make the files that were there the agent's own", async () => {
  const project = createProject({ "old.md": "by hand\n" }, { git: false });
  // The hardest case: the command starts within the millisecond in which the file was saved.
  vi.setSystemTime(Math.floor(statSync(join(project.root, "old.md")).ctimeMs));
  onTestFinished(() => vi.useRealTimers());
  const a = project.agent("a");
  await a.shell("git init -q");
  expect(await a.shell("rm old.md")).toMatchObject({ refused: true });
});

test("a file that a command creates along with its repository is the agent's own", async () => {
  const project = createProject({}, { git: false });
  const a = project.agent("a");
  const scaffold = await a.start.shell("git init -q && eval 'echo x > new.md'");
  // The file system's clock runs a few milliseconds behind, so let it pass the command's start.
  const started = Date.now();
  const probe = join(project.home, "probe");
  do writeFileSync(probe, "x");
  while (statSync(probe).ctimeMs < started + 1);
  await scaffold.finish();
  expect(await a.shell("rm new.md")).toEqual(SILENT);
});

test("thousands of untracked files count as a build, and the work beside them is still protected", async () => {
  const { a } = await sharedProject();
  await a.shell("mkdir packages && cd packages && seq 1100 | split -l 1 -a 4");
  expect(await refusedAmong(a, ["rm -r packages", "rm new.md"])).toEqual(["rm new.md"]);
});

test("a commit that is then dropped from its branch is a loss", async () => {
  const { a } = await sharedProject();
  await a.shell("git commit -qam wip");
  expect((await a.shell("git reset --hard HEAD~1")).told).toMatch(/destroyed.*from B/s);
});

test("git resetting an edit that was made after its check is a loss", async () => {
  const project = createProject({ "f.md": START });
  const checkout = await project.agent("a").start.shell("git checkout -- .");
  await project.agent("b").edit("f.md", "line 6\n", "from B\n");
  expect((await checkout.finish()).told).toMatch(/destroyed.*from B/s);
});

test("a worktree with unseen work may not be removed by force", async () => {
  const project = createProject();
  project.sh("git worktree add -q ../tree");
  await project.agent("b").write("../tree/f.md", "from B\n");
  expect(await project.agent("a").shell("git worktree remove --force ../tree")).toMatchObject({ refused: true });
});

test("a script that overwrites an ignored file of another agent's is a loss", async () => {
  const { a, b } = await sharedProject();
  await b.write("dist/notes.md", "from B\n");
  expect((await a.shell("eval 'echo x > dist/notes.md'")).told).toMatch(/destroyed.*from B/s);
});

test.for(["git diff", "grep -rn from ."])("a line that %s prints is seen", async (command) => {
  const { a, b } = await sharedProject();
  await b.end();
  await a.shell(command);
  expect(await a.shell("git checkout -- docs/f.md")).toEqual(SILENT);
});

test("a file that is moved and then changed, or moved out of the repository, is neither lost nor seen", async () => {
  const { a } = await sharedProject();
  for (const command of ["mv new.md docs/ && echo more >> docs/new.md", "mv docs/f.md ../f.md"])
    expect((await a.shell(command)).told).not.toContain("destroyed");
  expect(await refusedAmong(a, ["rm docs/new.md", "rm ../f.md"])).toHaveLength(2);
});
