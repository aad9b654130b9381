// Adds one to a counter under LangGraph's default durability. The first run is killed just after the commit.
import { setTimeout } from "node:timers/promises";
import { Annotation, entrypoint, getConfig, START, StateGraph, task } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { NoclobberStore, transactional } from "@noclobber/langgraph";
import { memoryMiddleware } from "@noclobber/langgraph/middleware";
import { openMemory } from "@noclobber/memory";
import { createAgent, createMiddleware, tool } from "langchain";
import { scriptedModel, TASK } from "./agents.mjs";

const { folder, shape, isFirst, waits = true } = JSON.parse(process.argv[2]);
const store = new NoclobberStore(await openMemory(`${folder}/agents.db`));
const checkpointer = SqliteSaver.fromConnString(`${folder}/checkpoints.db`);

// The checkpointer is far away, as a hosted database is. A run that does not wait for it is killed before it answers.
const put = checkpointer.put.bind(checkpointer);
checkpointer.put = async (...args) => {
  const isLate = isFirst && args[2].step >= (shape === "task" ? -1 : 1);
  if (isLate) await (waits ? setTimeout(300) : new Promise(() => setInterval(() => {}, 1000)));
  return put(...args);
};

async function addOne() {
  const n = (await store.get(["team"], "counter"))?.value.n ?? 0;
  await store.put(["team"], "counter", { n: n + 1 });
  return {};
}

function dieIfFirst(result) {
  if (isFirst) process.kill(process.pid, "SIGKILL");
  return result;
}

const add = transactional(store, addOne);
// Under "exit" there is no checkpoint to wait for, so saying that takes the protection out.
const node = (state, config) => add(state, waits ? config : { ...config, durability: "exit" }).then(dieIfFirst);
const State = Annotation.Root({ messages: Annotation() });
const graphEndingWith = (last, options) =>
  new StateGraph(State)
    .addNode("first", () => ({}))
    .addNode("last", last)
    .addEdge(START, "first")
    .addEdge("first", "last")
    .compile(options);

function agent(call) {
  const dying = createMiddleware({
    name: "dying",
    wrapToolCall: async (request, run) => dieIfFirst(await run(request)),
  });
  const schema = { type: "object" };
  const tools = [tool(addOne, { name: "plain", schema }), tool(add, { name: "wrapped", schema })];
  return createAgent({
    model: scriptedModel([call]),
    tools,
    checkpointer,
    middleware: [dying, memoryMiddleware(store)],
  });
}

const increment = ["memory_commit", { changes: [{ key: "count", op: "increment" }] }];
const SHAPES = {
  node: () => graphEndingWith(node, { store, checkpointer }),
  subgraph: () => graphEndingWith(graphEndingWith(node), { store, checkpointer }),
  task: () =>
    entrypoint({ name: "main", store, checkpointer }, (input) => task("add", () => node(input, getConfig()))()),
  "memory tool": () => agent(increment),
  "plain tool": () => agent(["plain", {}]),
  "transactional tool": () => agent(["wrapped", {}]),
};
await SHAPES[shape]().invoke(isFirst ? TASK : null, { configurable: { thread_id: "one" } });
console.log((await store.memory.get("count")) ?? (await store.get(["team"], "counter")).value.n);
await store.memory.close();
