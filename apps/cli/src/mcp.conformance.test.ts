import { Annotation, START, StateGraph } from "@langchain/langgraph";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { analyze } from "@noclobber/anomaly";
import { NoclobberStore, transactional } from "@noclobber/langgraph";
import { openMemory } from "@noclobber/memory";
import { barrier } from "@noclobber-tooling/testing";
import { newStoreName, toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { expect, onTestFinished, test } from "vitest";
import { BIN } from "./testing/cli.js";

test("an MCP client and a graph work one task board together, and no task has two owners", async () => {
  const name = newStoreName();
  const memory = await openMemory(toMemoryTarget(name));
  const client = new Client({ name: "assistant", version: "1" });
  onTestFinished(() => Promise.all([client.close(), memory.close()]));
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp", "--store", name] }));
  const call = async (tool, args) => (await client.callTool({ name: tool, arguments: args })).structuredContent;
  const ids = [1, 2, 3, 4, 5, 6];
  await call("memory_commit", { changes: ids.map((id) => ({ key: `tasks/${id}`, value: { state: "open" } })) });

  // All three choose the first task before any claims it.
  const allChose = barrier(3);
  const claims = [];
  const store = new NoclobberStore(memory);
  const claim = transactional(store, async (_, config) => {
    const [task] = await config.store.search(["tasks"], { filter: { state: "open" }, limit: 1 });
    await allChose();
    if (task) await config.store.put(["tasks"], task.key, { state: "claimed", owner: config.metadata.langgraph_node });
    return task && [`tasks/${task.key}`, config.metadata.langgraph_node];
  });
  async function worker(state, config) {
    for (let won = await claim(state, config); won; won = await claim(state, config)) claims.push(won);
  }
  async function assistant() {
    for (;;) {
      const task = (await call("memory_list", { prefix: "tasks/" })).items.find(({ value }) => value.state === "open");
      await allChose();
      if (task === undefined) return;
      const change = { key: task.key, version: task.version, value: { state: "claimed", owner: "assistant" } };
      if ((await call("memory_commit", { changes: [change] })).committed) claims.push([task.key, "assistant"]);
    }
  }
  const graph = new StateGraph(Annotation.Root({ topic: Annotation() }))
    .addNode({ ann: worker, bob: worker })
    .addEdge(START, "ann")
    .addEdge(START, "bob");
  await Promise.all([graph.compile({ store }).invoke({ topic: "tasks" }), assistant()]);

  const { items } = await memory.list("tasks/");
  expect(claims.sort()).toEqual(items.map(({ key, value }) => [key, value.owner]));
  expect(items.map(({ agent }) => agent)).toEqual(items.map(({ value }) => value.owner));
  expect(analyze(await memory.history())).toMatchObject({ serializable: true, op_count: ids.length + 1 });
});
