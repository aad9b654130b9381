import { createRequire } from "node:module";
import { AIMessage } from "@langchain/core/messages";
import { DynamicStructuredTool, tool } from "@langchain/core/tools";
import {
  Command,
  getStore,
  InMemoryStore,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { analyze, createRecorder } from "@noclobber/anomaly";
import { recorded, transactional } from "@noclobber/langgraph";
import { barrier } from "@noclobber-tooling/testing";
import { createAgent } from "langchain";
import { expect, test } from "vitest";
import { AGENTS, addNoteTool, NINE_NOTES, notesIn, scriptedModel, TASK, threeNotesOf } from "./testing/agents.mjs";
import { fanOut, openStore, THREAD } from "./testing/graphs.js";

const schema = { type: "object" };
const messageWithCalls = (calls) => ({
  messages: [
    new AIMessage({ content: "", tool_calls: calls.map(([name, args], at) => ({ name, args, id: `${at}` })) }),
  ],
});
const viaToolNode = (tools, calls, config) => new ToolNode(tools).invoke(messageWithCalls(calls), config);

async function addNote(store, note) {
  await store.put(["team"], "notes", { notes: [...(await notesIn(store)), note] });
  return "Saved.";
}

/** Ways for a node to make parallel tool calls. */
const WAYS = {
  "a ToolNode": (calls, config) => viaToolNode([addNoteTool()], calls, config),
  "calls with no config": (calls) => {
    const adding = tool(({ note }) => addNote(getStore(), note), { name: "add_note", schema });
    return Promise.all(calls.map(([, args]) => adding.invoke(args)));
  },
  "a tool's class": (calls, config) => {
    const func = ({ note }, _, { store }) => addNote(store, note);
    return viaToolNode([new DynamicStructuredTool({ name: "add_note", description: "", schema, func })], calls, config);
  },
  "an agent": (calls, config) =>
    createAgent({ model: scriptedModel(calls), tools: [addNoteTool()] }).invoke(TASK, config),
  "tools inside a tool": (calls, config) =>
    tool((_, inner) => viaToolNode([addNoteTool()], calls, inner), { name: "outer", schema }).invoke({}, config),
  "LangChain's CommonJS build": (calls, config) =>
    viaToolNode(
      [commonJs.tool(({ note }, { store }) => addNote(store, note), { name: "add_note", schema })],
      calls,
      config,
    ),
};
const commonJs = createRequire(import.meta.url)("@langchain/core/tools");

const nodesOf = (names, wrap, call) =>
  Object.fromEntries(
    names.map((name) => [name, wrap(async (_, config) => void (await call(threeNotesOf(name), config)))]),
  );

test.for(Object.keys(WAYS))(
  "three nodes that each make three parallel calls through %s keep all nine writes",
  async (way) => {
    const store = await openStore();
    const nodes = nodesOf(AGENTS, (node) => transactional(store, node), WAYS[way]);
    await fanOut(nodes, { store, checkpointer: new MemorySaver() }).invoke({}, THREAD);
    expect((await notesIn(store)).sort()).toEqual(NINE_NOTES);
  },
);

test("control: parallel functions that are neither tools nor steps keep one write of three", async () => {
  const store = await openStore();
  const call = (calls, config) => Promise.all(calls.map(([, { note }]) => addNote(config.store, note)));
  const nodes = nodesOf(["ann"], (node) => transactional(store, node), call);
  await fanOut(nodes, { store }).invoke({});
  expect(await notesIn(store)).toHaveLength(1);
});

test.for(["a ToolNode", "an agent"])("a tool that throws in %s leaves none of its writes or effects", async (way) => {
  const store = await openStore();
  const pay = tool(
    async ({ who }, config) => {
      await config.store.put(["paid"], who, {});
      await store.transaction.update("count", (count = 0) => count + 1);
      store.transaction.effect("receipt", who);
      if (who === "bob") throw new Error("declined");
      return "Paid.";
    },
    { name: "pay", schema },
  );
  const calls = AGENTS.map((who) => ["pay", { who }]);
  const node = transactional(store, async (_, config) => {
    if (way === "a ToolNode") await viaToolNode([pay], calls, config);
    else await createAgent({ model: scriptedModel(calls), tools: [pay] }).invoke(TASK, config);
  });
  await fanOut({ node }, { store }).invoke({});
  expect((await store.search(["paid"])).map(({ key }) => key)).toEqual(["ann", "eve"]);
  expect((await store.memory.effects()).map(({ input }) => input)).toEqual(["ann", "eve"]);
  expect(await store.memory.get("count")).toBe(2);
});

test("tools outside a transactional node still run side by side", async () => {
  const store = await openStore();
  await transactional(store, () => {})();
  const meeting = tool(barrier(2), { name: "meet", schema });
  await expect(Promise.all([meeting.invoke({}), meeting.invoke({})])).resolves.toHaveLength(2);
});

async function recording(call, store = new InMemoryStore(), wrap = (node) => node) {
  const recorder = createRecorder();
  await fanOut(
    nodesOf(["ann"], (node) => wrap(recorded(recorder, node)), call),
    { store },
  ).invoke({});
  return { kept: (await notesIn(store)).length, ...analyze(recorder.ops()) };
}

test.for(["a ToolNode", "a tool's class", "an agent"])(
  "recorded names the writes that parallel calls lose through %s",
  async (way) => {
    const report = await recording(WAYS[way]);
    expect(report).toMatchObject({ kept: 1, level: "l1", op_count: 3 });
    expect(report.anomalies[0]).toMatchObject({ anomaly: "stale_generation", key: "team/notes" });
  },
);

test("recorded finds nothing wrong with calls that take turns, by themselves or as steps", async () => {
  const inTurn = async (calls, config) => {
    for (const call of calls) await viaToolNode([addNoteTool()], [call], config);
  };
  expect(await recording(inTurn)).toMatchObject({ kept: 3, level: "l4" });
  const store = await openStore();
  expect(await recording(WAYS["a ToolNode"], store, (node) => transactional(store, node))).toMatchObject({
    kept: 3,
    level: "l4",
  });
});

function toolGraph(store, tools) {
  const graph = new StateGraph(MessagesAnnotation).addNode("tools", new ToolNode(tools)).addEdge(START, "tools");
  return graph.compile({ store, checkpointer: new MemorySaver() });
}

const counterTool = (store, key) =>
  transactional(store, (_, __, tx) => tx.update(key, (count = 0) => count + 1).then(() => key));

test.for([
  ["each commits once", (config) => config, [1, 1]],
  [
    "control: with no call ids, the refund is dropped",
    ({ toolCall: _, toolCallId: __, ...config }) => config,
    [undefined, 2],
  ],
])(
  "of two transactional tools in a ToolNode, one waits for approval before it starts: %s",
  async ([, alter, counts]) => {
    const store = await openStore();
    const refund = (args, config) => interrupt("Refund?") && counterTool(store, "refunds")(args, alter(config));
    const note = (args, config) => counterTool(store, "notes")(args, alter(config));
    const graph = toolGraph(store, [tool(refund, { name: "refund", schema }), tool(note, { name: "note", schema })]);
    await graph.invoke(
      messageWithCalls([
        ["refund", {}],
        ["note", {}],
      ]),
      THREAD,
    );
    await expect.poll(() => store.memory.get("notes")).toBe(1);
    await graph.invoke(new Command({ resume: true }), THREAD);
    expect([await store.memory.get("refunds"), await store.memory.get("notes")]).toEqual(counts);
  },
);

test("parallel transactional tools that each ask get their own answers, in whatever order they ask", async () => {
  const store = await openStore();
  let order = AGENTS;
  let asked = [];
  const pay = transactional(store, async ({ who }, _, tx) => {
    await expect
      .poll(() => order.slice(0, order.indexOf(who)).every((other) => asked.includes(other) || done.has(other)), {
        interval: 1,
      })
      .toBe(true);
    asked.push(who);
    tx.put(who, interrupt(who));
    done.add(who);
    return "Paid.";
  });
  const done = new Set();
  const graph = toolGraph(store, [tool(pay, { name: "pay", schema })]);
  let { __interrupt__ } = await graph.invoke(messageWithCalls(AGENTS.map((who) => ["pay", { who }])), THREAD);
  const questions = [];
  while (__interrupt__ !== undefined && questions.length < 5) {
    await expect.poll(() => new Set([...asked, ...done]).size).toBe(3);
    questions.push(__interrupt__[0].value);
    order = order.toReversed();
    asked = [];
    ({ __interrupt__ } = await graph.invoke(new Command({ resume: `for ${questions.at(-1)}` }), THREAD));
  }
  expect(questions.toSorted()).toEqual(AGENTS);
  expect((await store.memory.items(AGENTS)).map(({ value }) => value)).toEqual(["for ann", "for bob", "for eve"]);
});

test("a tool call that the first release committed is replayed", async () => {
  const store = await openStore();
  const graph = toolGraph(store, [
    tool((args, config) => interrupt("Go?") && counterTool(store, "notes")(args, config), { name: "note", schema }),
  ]);
  await graph.invoke(messageWithCalls([["note", {}]]), THREAD);
  const [{ id }] = (await graph.getState(THREAD)).tasks;
  const result = Buffer.from('{"value":{"value":"as before"},"isThrown":false}').toString("base64");
  await store.memory.transact({ idempotencyKey: `langgraph:${id}:1` }, (tx) => {
    tx.put("notes", 1);
    return ["json", result];
  });
  const { messages } = await graph.invoke(new Command({ resume: true }), THREAD);
  expect([messages.at(-1).text, await store.memory.get("notes")]).toEqual(["as before", 1]);
});
