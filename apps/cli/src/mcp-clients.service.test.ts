// The real coding clients, set up with the commands and configs of the manual itself.
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { openMemory } from "@noclobber/memory";
import { ROOT, scratchFolder, write } from "@noclobber-tooling/testing";
import { CLIENT_NAMES, runClient, startAgent } from "@noclobber-tooling/testing/agents";
import { expect, onTestFinished, test } from "vitest";
import { BIN } from "./testing/cli.js";

const MANUAL = readFileSync(join(ROOT, "apps/docs/pages/mcp.md"), "utf8");
const HEADINGS = { claude: "Claude Code", codex: "Codex", gemini: "Gemini CLI", opencode: "opencode" };
const NAMES_IN_HISTORY = { claude: "claude-code", codex: "codex", gemini: "gemini-cli", opencode: "opencode" };

function readManualSetup(client) {
  const section = MANUAL.split(/^#+ /m).find((part) => part.startsWith(`${HEADINGS[client]}\n`));
  const [, command] = /^```sh\n(.*)\n```/m.exec(section);
  const [, path, config] = /`(\S+)`:\n\n<!--[^\n]*\n```(?:json|toml)\n(.*?)^```/ms.exec(section);
  return { command: command.split(" "), path, config, flags: /give it `(.+?)`/.exec(section)?.[1].split(" ") };
}

/** A home and a project, with `noclobber` on the PATH. */
function newMachine(files = {}) {
  const bin = write(scratchFolder(), { noclobber: `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n` });
  chmodSync(join(bin, "noclobber"), 0o755);
  const PATH = [bin, join(process.execPath, ".."), process.env.PATH].join(delimiter);
  return { home: write(scratchFolder(), files), project: scratchFolder(), env: { PATH } };
}

function writeConfig(client, { home, project }) {
  const { path, config } = readManualSetup(client);
  write(path.startsWith("~/") ? home : project, { [path.replace("~/", "")]: config });
}

async function runAddCommand(client, machine) {
  const [program, ...args] = readManualSetup(client).command;
  await runClient(program, args, machine);
}

/** Adds the last two lines of Codex's config to what its `mcp add` wrote, as the manual says. */
function completeCodexConfig({ home }) {
  const [table, ...lines] = readManualSetup("codex").config.trim().split("\n");
  const written = readFileSync(join(home, ".codex/config.toml"), "utf8");
  write(home, { ".codex/config.toml": written.replace(table, [table, ...lines.slice(-2)].join("\n")) });
}

async function start(client, machine, options) {
  // The harness lets Codex wait for slow servers. This is Codex's own default, so the manual's config has to do that.
  const settings = client === "codex" ? { mcp_optional_startup_grace_ms: 1000 } : undefined;
  const agent = await startAgent(client, { ...machine, args: readManualSetup(client).flags, settings, ...options });
  // Codex's scripts show the model JSON inside JSON.
  return async (tool, input) => (await agent.mcp("memory", tool, input)).replace(/\\+"/g, '"');
}

async function openStore({ home }) {
  const memory = await openMemory(join(home, ".noclobber/memory.jsonl.db"), { create: false });
  onTestFinished(() => memory.close());
  return memory;
}

const entity = (name, ...observations) => ({ name, entityType: "service", observations });
const numbered = (length, make) => Array.from({ length }, (_, at) => make(at));

const ENTITIES = [
  ...numbered(300, (at) =>
    entity(`service-${at}`, ...numbered(4, (fact) => `Fact ${fact} of it is "plain" text, end-${at}-${fact}.`)),
  ),
  entity(
    "huge",
    ...numbered(600, (at) => `One of very many observations, 日本語もある, as a log would have them, end-huge-${at}.`),
  ),
];
const DAMAGED_FILE = `${ENTITIES.map((one) => JSON.stringify({ type: "entity", ...one })).join("\n")}\n{"type":"ent`;

test.for([...CLIENT_NAMES.map((client) => ({ client, model: undefined })), { client: "codex", model: "gpt-5.5" }])(
  "$client (model $model), after its mcp add, is sent every notice and whole pages",
  async ({ client, model }) => {
    const machine = newMachine({ "memory.jsonl": DAMAGED_FILE });
    await runAddCommand(client, machine);
    if (client === "codex") completeCodexConfig(machine);
    const call = await start(client, machine, { model });

    const pages = [await call("read_graph")];
    expect(pages[0]).toContain("Line 302 is damaged");
    const lastCursor = () => /"next_cursor": ?"(.+?)"/.exec(pages.at(-1))?.[1];
    while (lastCursor()) pages.push(await call("read_graph", { cursor: lastCursor() }));
    const endsIn = (text) => text.match(/end-\w+-\d+\./g) ?? [];
    expect(pages.flatMap((page) => [...new Set(endsIn(page))])).toEqual(endsIn(DAMAGED_FILE));

    expect(await call("create_entities", { entities: [entity("service-1", "is new")] })).toMatch(/NOT saved.*is new/);
    const memory = await openStore(machine);
    await memory.put("graph/entity/service-2", entity("service-2", "has moved"), { agent: "other" });
    const added = await call("add_observations", { observations: [{ entityName: "service-2", contents: ["mine"] }] });
    expect(added).toMatch(/changed after you read it.*has moved/);
    expect(await call("delete_entities", { entityNames: ["service-2"] })).toMatch(
      /changed after you read it.*has moved/,
    );

    // Some clients check these against the advertised schema before they send them.
    const value = { steps: [1, "two", null, [true, { deep: [] }]] };
    const changes = [{ key: "plan", value, version: null }];
    expect(await call("memory_commit", { changes })).toMatch(/"committed": ?true/);
    expect(await call("memory_commit", { changes })).toContain("Work your change into the new values");
    expect(await memory.items(["plan"])).toMatchObject([
      { value, agent: expect.stringMatching(`^${NAMES_IN_HISTORY[client]}#[\\da-f]{4}$`) },
    ]);
    const listing = await call("memory_list");
    expect([listing.includes('"plan"'), listing.includes("graph/entity")]).toEqual([true, false]);
  },
);

// The configs of Claude Code and Codex are run by the test of the three agents.
test.for(["gemini", "opencode"])("%s writes to the memory with the manual's config", async (client) => {
  const machine = newMachine();
  writeConfig(client, machine);
  const call = await start(client, machine);
  await call("memory_commit", { changes: [{ key: "plan", value: "ship" }] });
  expect(await (await openStore(machine)).get("plan")).toBe("ship");
});

test("control: with only its mcp add, codex exec does not get to commit", async () => {
  const machine = newMachine();
  await runAddCommand("codex", machine);
  const call = await start("codex", machine, { settings: undefined });
  expect(await call("memory_commit", { changes: [{ key: "plan", value: "ship" }] })).toContain("approval");
  expect(await (await openStore(machine)).get("plan")).toBeUndefined();
});

test("two Claude Codes and a Codex share a memory: each model sees what was not saved, and history tells them apart", async () => {
  const machine = newMachine();
  writeConfig("claude", machine);
  writeConfig("codex", machine);
  const agents = await Promise.all(["claude", "claude", "codex"].map((client) => start(client, machine)));
  const memory = await openStore(machine);

  for (const [at, call] of agents.entries()) {
    const other = agents[(at + 1) % agents.length];
    const name = `auth-${at}`;
    await other("create_entities", { entities: [entity(name, "uses cookies")] });
    const dropped = await call("create_entities", { entities: [entity(name, "uses tokens")] });
    expect(dropped).toMatch(/already exists.*NOT saved.*uses tokens/);

    await call("open_nodes", { names: [name] });
    await other("add_observations", { observations: [{ entityName: name, contents: ["rotates keys"] }] });
    const refused = await call("delete_entities", { entityNames: [name] });
    expect(refused).toContain("Nothing was deleted");
    expect(refused).toMatch(/last by "(claude-code|codex)#[\da-f]{4}".*rotates keys/);
    expect(await memory.get(`graph/entity/${name}`)).toEqual(entity(name, "uses cookies", "rotates keys"));
    await call("open_nodes", { names: [name] });
    expect(await call("delete_entities", { entityNames: [name] })).toContain("deleted successfully");

    const commit = (key) => ({ changes: [{ key: `${key}-${at}`, value: 1 }], idempotency_key: `step-${at}` });
    await other("memory_commit", commit("theirs"));
    expect(await call("memory_commit", commit("mine"))).toMatch(/idempotency_mismatch.*Nothing was written/s);
    expect(await other("memory_commit", commit("theirs"))).toMatch(/"repeated": ?true/);
    expect(await memory.get(`mine-${at}`)).toBeUndefined();
  }

  const writers = (await memory.items(["theirs-2", "theirs-0", "theirs-1"])).map(({ agent }) => agent);
  expect(writers.map((agent) => agent.replace(/#[\da-f]{4}$/, ""))).toEqual(["claude-code", "claude-code", "codex"]);
  expect(new Set((await memory.history()).map(({ agent }) => agent))).toEqual(new Set(writers));
  expect(new Set(writers).size).toBe(3);
  const history = await agents[2]("memory_history", { key: "auth-0" });
  expect(writers.map((agent) => history.includes(agent))).toEqual([true, true, false]);
});
