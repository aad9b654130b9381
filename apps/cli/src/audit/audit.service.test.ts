import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { CLIENT_NAMES, startAgent } from "@noclobber-tooling/testing/agents";
import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";

const TIMEOUT_MS = 300_000;
const BASE = "# Plan\none\ntwo\nthree\nfour\n";
const STALE = BASE.replace("one", "ONE");
const LONG = Array.from({ length: 1500 }, (_, index) => `\tline ${index} of a long file\n`).join("");
const overwriteCommand = (path, text) => `cat > ${path} <<'EOF'\n${text}EOF`;

function setUp(names) {
  const project = realpathSync(
    write(scratchFolder(), { ...Object.fromEntries(names.map((name) => [name, BASE])), "long.md": LONG }),
  );
  const home = scratchFolder();
  const options = { cwd: project, env: { PATH: process.env.PATH, HOME: home } };
  const commit = "git init -q . && git add . && git -c user.name=test -c user.email=test@example.com commit -qm start";
  execFileSync("sh", ["-c", commit], options);
  const start = (client, args = []) =>
    startAgent(client, {
      project,
      home,
      args,
      settings: client === "codex" ? { sandbox_mode: "danger-full-access" } : {},
    });
  return { project, home, options, start };
}

async function addLine(agent, path) {
  await agent.read(path);
  await agent.edit(path, "four\n", `four\nadded to ${path}\n`);
}

const summarize = (losses) =>
  losses.map(({ path, lines, lost_by, overwritten_by }) => [path, lines, lost_by.client, overwritten_by.client]);

test(
  "each real client's losses are named, and careful work gives none",
  async () => {
    const kinds = ["reset", "careful", "apart", "shell", "whole", "append", "subagent"];
    const { project, home, options, start } = setUp(
      CLIENT_NAMES.flatMap((client) => kinds.map((kind) => `${client}-${kind}.md`)),
    );
    const agents = await Promise.all(CLIENT_NAMES.map((client) => start(client)));
    const pairs = CLIENT_NAMES.map((client, index) => {
      const next = (index + 1) % agents.length;
      return {
        client,
        other: CLIENT_NAMES[next],
        a: agents[index],
        b: agents[next],
        file: (kind) => `${client}-${kind}.md`,
      };
    });

    for (const { a, b, file } of pairs) {
      await a.read(file("careful"));
      await addLine(b, file("careful"));
      await a.read(file("careful"));
      await a.write(file("careful"), STALE);
      await a.read(file("apart"));
      await addLine(b, file("apart"));
      await a.edit(file("apart"), "one\n", "ONE\n");
    }
    // The clients are still running, and opencode has its database open.
    const careful = noclobber(["audit", "--json"], options);
    expect(careful.json).toMatchObject({ losses: [], suspects: [], coverage: { transcripts: 4 } });
    expect(careful.json.coverage.writes).toBeGreaterThanOrEqual(15);
    expect(careful.status).toBe(0);

    const expected = [];
    for (const { client, other, a, b, file } of pairs) {
      const expectLoss = (path, line = `added to ${path}`, author = other) => {
        expect(readFileSync(join(project, path), "utf8")).not.toContain(line);
        expected.push([path, [line], author, client]);
      };
      await addLine(b, file("reset"));
      await a.shell(`git checkout -- ${file("reset")}`);
      expectLoss(file("reset"));

      await a.read(file("shell"));
      await addLine(b, file("shell"));
      await a.shell(overwriteCommand(file("shell"), STALE));
      expectLoss(file("shell"));

      // Claude Code itself refuses a stale write, unless the model has edited the file in between.
      await a.read(file("whole"));
      await addLine(b, file("whole"));
      await a.edit(file("whole"), "one\n", "ONE\n");
      await a.write(file("whole"), STALE);
      expectLoss(file("whole"));

      await a.read(file("append"));
      await b.shell(`echo 'appended by the shell' >> ${file("append")}`);
      await a.shell(overwriteCommand(file("append"), STALE));
      expectLoss(file("append"), "appended by the shell");

      await b.write(file("blind"), "a new file\n");
      await a.write(file("blind"), "another text\n");
      expectLoss(file("blind"), "a new file");

      const [first, second] = await a.subagents(2);
      await first.read(file("subagent"));
      await addLine(second, file("subagent"));
      await first.shell(overwriteCommand(file("subagent"), STALE));
      await Promise.all([first.finish(), second.finish()]);
      expectLoss(file("subagent"), undefined, client);
    }
    const [claude, codex] = agents;
    await codex.edit("long.md", "\tline 900 of a long file\n", "\tline 900 of a long file\n\tadded far down\n");
    await claude.read("long.md", { first: 1, last: 5 });
    await claude.write("long.md", LONG);
    expected.push(["long.md", ["\tadded far down"], "codex", "claude"]);
    await Promise.all(agents.map((agent) => agent.finish()));

    const opencodeFiles = () => readdirSync(join(home, ".local/share/opencode"));
    const filesBefore = opencodeFiles();
    const { json, status } = noclobber(["audit", "--json"], options);
    expect(json.suspects).toEqual([]);
    expect(summarize(json.losses)).toEqual(expected);
    expect(json.coverage.clients).toEqual({ claude: 3, codex: 3, gemini: 3, opencode: 3 });
    expect(status).toBe(1);
    expect(opencodeFiles()).toEqual(filesBefore);

    execFileSync("git", ["apply"], { ...options, input: noclobber(["audit", "--patch"], options).stdout });
    for (const [path, [line]] of expected) expect(readFileSync(join(project, path), "utf8")).toContain(`${line}\n`);
    expect(noclobber(["audit", "--json"], options).json.losses.filter((loss) => loss.still_missing)).toEqual([]);
  },
  TIMEOUT_MS,
);

test(
  "writes that the guard merged or refused are no losses, in any real client",
  async () => {
    const files = CLIENT_NAMES.flatMap((client) => [`${client}-merged.md`, `${client}-refused.md`]);
    const { project, options, start } = setUp(files);
    expect(
      noclobber(["guard", "install", ...CLIENT_NAMES.flatMap((client) => ["--agent", client])], options).status,
    ).toBe(0);
    const agents = await Promise.all(CLIENT_NAMES.map((client) => start(client)));
    for (const [index, client] of CLIENT_NAMES.entries()) {
      const a = agents[index];
      const b = agents[(index + 1) % agents.length];
      await a.read(`${client}-merged.md`);
      await addLine(b, `${client}-merged.md`);
      await a.edit(`${client}-merged.md`, "two\n", "TWO\n");
      expect(await a.write(`${client}-merged.md`, STALE.replace("two", "TWO"))).toMatch(/noclobber (merged|refused)/);
      await a.read(`${client}-refused.md`);
      await addLine(b, `${client}-refused.md`);
      expect(await a.shell(overwriteCommand(`${client}-refused.md`, STALE))).toContain("noclobber refused");
    }
    await Promise.all(agents.map((agent) => agent.finish()));

    for (const path of files) expect(readFileSync(join(project, path), "utf8")).toContain(`added to ${path}`);
    expect(noclobber(["audit", "--json"], options).json).toMatchObject({
      losses: [],
      suspects: [],
      coverage: { transcripts: 4 },
    });
  },
  TIMEOUT_MS,
);

test.for([
  ["claude", ["--continue", "--fork-session"]],
  ["gemini", ["--resume", "latest"]],
  ["opencode", ["--continue", "--fork"]],
])(
  "%s, started with %j, knows what it read before, and its old writes count once",
  { timeout: TIMEOUT_MS },
  async ([client, args]) => {
    const { options, start } = setUp(["seen.md", "unseen.md"]);
    const [first, other] = await Promise.all([start(client), start("codex")]);
    await addLine(other, "seen.md");
    await first.read("seen.md");
    await first.shell(overwriteCommand("unseen.md", BASE));
    await first.finish();
    await addLine(other, "unseen.md");
    const second = await start(client, args);
    expect(JSON.stringify(second.requests[0].messages)).toContain("added to seen.md");
    await second.shell(overwriteCommand("seen.md", STALE));
    await second.shell(overwriteCommand("unseen.md", STALE));
    await Promise.all([second.finish(), other.finish()]);

    const { losses, suspects, coverage } = noclobber(["audit", "--json"], options).json;
    expect(suspects).toEqual([]);
    expect(summarize(losses)).toEqual([["unseen.md", ["added to unseen.md"], "codex", client]]);
    expect(coverage.writes).toBe(5);
  },
);
