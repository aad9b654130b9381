import { openMemory } from "@noclobber/memory";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import { expect, onTestFinished, test } from "vitest";
import { entity, fileOf, inProcess, MODERN, openStore, overStdio } from "./testing/clients.js";

async function agentOf(client, key) {
  await client.call("memory_commit", { changes: [{ key, value: 1 }] });
  return (await client.data("memory_get", { key })).agent;
}

test("a client that is named only in each request has that name in history, with one tag for its connection", async () => {
  const client = await overStdio({ name: "my-agent", options: MODERN });
  const agent = await agentOf(client, "a");
  expect([agent, await agentOf(client, "b")]).toEqual([expect.stringMatching(/^my-agent#[\da-f]{4}$/), agent]);
});

test("two processes of one coding agent are told apart, and any other name from a handshake or a flag stays as it is", async () => {
  const memory = await openStore();
  const twins = [];
  for (const key of "abc") twins.push(await agentOf(await inProcess(memory, {}, "gemini-cli-mcp-client"), key));
  expect(twins).toEqual(Array(3).fill(expect.stringMatching(/^gemini-cli#[\da-f]{4}$/)));
  expect(new Set(twins).size).toBeGreaterThan(1);
  expect(await agentOf(await inProcess(memory, {}, "my-program"), "d")).toBe("my-program");
  expect(await agentOf(await inProcess(memory, { agent: "ann" }, "claude-code"), "e")).toBe("ann");
});

test("an import is nobody's work, even under --agent", async () => {
  const store = newStoreName();
  const env = { MEMORY_FILE_PATH: fileOf(JSON.stringify({ type: "entity", ...entity("Cy") })) };
  await agentOf(await overStdio({ args: ["--store", store, "--agent", "ann"], env }), "key");
  const memory = await openMemory(store);
  onTestFinished(() => memory.close());
  expect((await memory.history()).map(({ agent }) => agent)).toEqual([undefined, "ann"]);
});
