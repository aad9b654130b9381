import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { AIMessage } from "@langchain/core/messages";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import {
  Command,
  getStore,
  InMemoryStore,
  interrupt,
  MemorySaver,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { analyze, createRecorder } from "@noclobber/anomaly";
import { NoclobberStore, recorded, transactional } from "@noclobber/langgraph";
import { barrier, runExamples, signalled } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { fanOut, openStore, State } from "./testing/graphs.js";

const THREAD = { configurable: { thread_id: "one" } };
const countIn = async (store) => (await store.get(["team"], "counter"))?.value.n;

async function addOne(store, think = () => {}) {
  const n = (await countIn(store)) ?? 0;
  await think();
  await store.put(["team"], "counter", { n: n + 1 });
}

/** Eight nodes that all read before any writes. */
async function runEightNodes(store, wrap, reach, options) {
  const allRead = barrier(8);
  const node = async (_, config) => {
    await reach(config, (found) => addOne(found, allRead));
    return { log: [config.metadata.langgraph_node] };
  };
  const nodes = Object.fromEntries(Array.from({ length: 8 }, (_, at) => [`worker${at}`, wrap(node)]));
  const { log } = await fanOut(nodes, { store, ...options }).invoke({}, THREAD);
  return { count: await countIn(store), updates: log.length };
}

const WAYS = {
  "config.store": () => (config, use) => use(config.store),
  "getStore()": () => (_, use) => use(getStore()),
  "a closure": (store) => (_, use) => use(store),
  "another store on the same memory": (store) => (_, use) => use(new NoclobberStore(store.memory)),
  "a subgraph": () => (config, use) => fanOut({ inner: (_, inner) => use(inner.store) }).invoke({}, config),
};

test.for(
  Object.keys(WAYS).flatMap((way) => [
    [way, false],
    [way, true],
  ]),
)(
  "eight parallel nodes that reach the store through %s leave the counter at 8 (checkpointer: %s)",
  async ([way, isSaved]) => {
    const store = await openStore();
    const options = isSaved ? { checkpointer: new MemorySaver() } : {};
    expect(await runEightNodes(store, (node) => transactional(store, node), WAYS[way](store), options)).toEqual({
      count: 8,
      updates: 8,
    });
    const history = await store.memory.history();
    expect([analyze(history).serializable, new Set(history.map(({ agent }) => agent)).size]).toEqual([true, 8]);
  },
);

test("control: with no wrapper, our store loses writes too", async () => {
  expect((await runEightNodes(await openStore(), (node) => node, WAYS["config.store"]())).count).toBe(1);
});

test.for(["config.store", "getStore()", "a subgraph"])(
  "on InMemoryStore the counter ends at 1, and recorded through %s names the loss",
  async (way) => {
    const recorder = createRecorder();
    expect((await runEightNodes(new InMemoryStore(), (node) => recorded(recorder, node), WAYS[way]())).count).toBe(1);
    const report = analyze(recorder.ops());
    expect(report).toMatchObject({ level: "l1", op_count: 8 });
    expect(report.anomalies[0]).toMatchObject({
      anomaly: "stale_generation",
      key: "team/counter",
      explanation: expect.stringMatching(/worker\d.*lost/),
    });
  },
);

test("recorded passes every call through, notes what a search found, and refuses a graph with no store", async () => {
  const [store, recorder] = [new InMemoryStore(), createRecorder()];
  await store.put(["notes", "ann"], "a", { n: 1 });
  await store.put(["notes", "ann"], "b", { n: 2 });
  const node = recorded(recorder, async (_, config) => {
    const [found] = await config.store.search(["notes"], { filter: { n: 2 } });
    await config.store.delete(found.namespace, "a");
    return { log: await config.store.listNamespaces({ suffix: ["ann"], maxDepth: 1 }) };
  });
  expect((await node({}, { store, metadata: { langgraph_node: "node" } })).log).toEqual([["notes"]]);
  expect(recorder.ops()).toMatchObject([{ agent: "node", read_set: ["notes/ann/b"], write_set: ["notes/ann/a"] }]);
  await expect(fanOut({ node }).invoke({})).rejects.toMatchObject({ code: "invalid_option" });
});

test("two nodes that search, find nothing and add the same fact store it once", async () => {
  const [store, bothSearched] = [await openStore(), barrier(2)];
  const node = transactional(store, async (_, config) => {
    const found = await config.store.search(["facts"], { filter: { text: "likes tea" } });
    await bothSearched();
    if (found.length === 0) await config.store.put(["facts"], config.metadata.langgraph_node, { text: "likes tea" });
  });
  await fanOut({ ann: node, bob: node }, { store }).invoke({});
  expect(await store.search(["facts"])).toHaveLength(1);
});

test("a throw commits nothing; a write that is not awaited, and an effect, are in the commit", async () => {
  const store = await openStore();
  const node = (fails) =>
    transactional(store, (_, config, tx) => {
      void config.store.put(["team"], "counter", { n: 1 });
      store.transaction.effect("mail", tx.attempt);
      if (fails) throw new Error("boom");
    });
  await expect(fanOut({ node: node(true) }, { store }).invoke({})).rejects.toThrow("boom");
  expect(await store.memory.history()).toEqual([]);
  await fanOut({ node: node(false) }, { store }).invoke({});
  expect([await countIn(store), await store.memory.effects(), store.transaction]).toMatchObject([
    1,
    [{ input: 1 }],
    undefined,
  ]);
});

test("an interrupt commits nothing, and its answer still holds when a conflict runs the node again", async () => {
  const store = await openStore();
  const node = transactional(store, async (_, config, tx) => {
    await addOne(config.store);
    const answer = interrupt("go on?");
    if (tx.attempt === 1) await store.memory.put("team/counter", { n: 10 });
    return { log: [answer, tx.attempt] };
  });
  const graph = fanOut({ node }, { store, checkpointer: new MemorySaver() });
  expect([(await graph.invoke({}, THREAD)).__interrupt__[0].value, await countIn(store)]).toEqual([
    "go on?",
    undefined,
  ]);
  expect([await graph.invoke(new Command({ resume: "yes" }), THREAD), await countIn(store)]).toEqual([
    { log: ["yes", 2] },
    11,
  ]);
});

/** Dies once, between our commit and LangGraph's checkpoint. */
function crashingOnce(node) {
  let hasCrashed = false;
  return async (state, config) => {
    const ending = node(state, config);
    await ending.catch(() => {});
    if (hasCrashed) return ending;
    hasCrashed = true;
    throw new Error("crash");
  };
}

test.for([
  ["applies once, and gives the first run's messages and commands", (config) => config, 1],
  ["control: with no task id, applies twice", ({ executionInfo: _, ...config }) => config, 2],
])("a node that is run again after a crash %s", async ([, alter, count]) => {
  const store = await openStore();
  let runs = 0;
  const node = transactional(store, async (_, config) => {
    await addOne(config.store);
    return new Command({
      update: { log: [new AIMessage(`run ${++runs}`)] },
      goto: new Send("next", { log: ["sent"] }),
    });
  });
  const graph = new StateGraph(State)
    .addNode(
      "first",
      crashingOnce((state, config) => node(state, alter(config))),
      { ends: ["next"] },
    )
    .addNode("next", ({ log }) => ({ log }))
    .addEdge(START, "first")
    .compile({ store, checkpointer: new MemorySaver() });
  await expect(graph.invoke({}, THREAD)).rejects.toThrow("crash");
  const { log } = await graph.invoke(null, THREAD);
  expect([await countIn(store), AIMessage.isInstance(log[0]) && log[0].content, log[1]]).toEqual([
    count,
    `run ${count}`,
    "sent",
  ]);
  await graph.invoke({}, THREAD);
  expect(await countIn(store)).toBe(count + 1);
});

test("two transactions in one task both apply, once each, under a retry policy too", async () => {
  const store = await openStore();
  const step = transactional(store, (_, config) => addOne(config.store));
  const node = crashingOnce(async (state, config) => void [await step(state, config), await step(state, config)]);
  const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
  const graph = new StateGraph(State).addNode("node", node, { retryPolicy }).addEdge(START, "node");
  await graph.compile({ store, checkpointer: new MemorySaver() }).invoke({}, THREAD);
  expect(await countIn(store)).toBe(2);
});

test("a subgraph's writes are not lost when its node fails later, and is resumed", async () => {
  const store = await openStore();
  const inner = fanOut({ inner: (_, config) => addOne(config.store) });
  const node = transactional(
    store,
    crashingOnce(async (_, config) => void (await inner.invoke({}, config))),
  );
  const graph = fanOut({ node }, { store, checkpointer: new MemorySaver() });
  await expect(graph.invoke({}, THREAD)).rejects.toThrow("crash");
  await graph.invoke(null, THREAD);
  expect(await countIn(store)).toBe(1);
});

test("a subgraph that hands off to its parent has not failed, so the node commits", async () => {
  const store = await openStore();
  const inner = fanOut({
    inner: (_, config) => addOne(config.store).then(() => new Command({ graph: Command.PARENT, goto: "next" })),
  });
  const graph = new StateGraph(State)
    .addNode("first", crashingOnce(transactional(store, (_, config) => inner.invoke({}, config))), { ends: ["next"] })
    .addNode("next", () => ({ log: ["next"] }))
    .addEdge(START, "first")
    .compile({ store, checkpointer: new MemorySaver() });
  await expect(graph.invoke({}, THREAD)).rejects.toThrow("crash");
  expect([await graph.invoke(null, THREAD), await countIn(store)]).toEqual([{ log: ["next"] }, 1]);
});

test("a transaction or an interrupt inside a transactional node's subgraph is refused", async () => {
  const store = await openStore();
  for (const inner of [transactional(store, () => {}), () => interrupt("?")]) {
    const node = transactional(store, (_, config) => fanOut({ inner }).invoke({}, config));
    await expect(fanOut({ node }, { store, checkpointer: new MemorySaver() }).invoke({}, THREAD)).rejects.toMatchObject(
      { code: "nested_transaction" },
    );
  }
  expect(() => transactional(new InMemoryStore(), () => {})).toThrow(/NoclobberStore/);
  expect(() => new NoclobberStore(Promise.resolve())).toThrow(/await openMemory/);
});

test("the README's example prints what it says", () => {
  const [{ printed, says }] = runExamples("packages/langgraph/README.md");
  expect(printed).toEqual(says);
});

test("a batch with a bad write adds none of its writes to a node that catches the error", async () => {
  const store = await openStore();
  const writes = [
    { namespace: ["team"], key: "debit", value: { amount: 20 } },
    { namespace: ["team"], key: "refund", value: { when: new Date() } },
  ];
  const node = async (_, config) => ({ log: [await config.store.batch(writes).catch(({ code }) => code)] });
  const { log } = await fanOut({ node: transactional(store, node) }, { store }).invoke({});
  expect([log, await store.search(["team"])]).toEqual([["invalid_value"], []]);
});

test("a node that catches a purge's restart, as a ToolNode does, runs again and loses nothing", async () => {
  const store = await openStore();
  await store.put(["team"], "counter", { n: 5 });
  const node = async (_, config, tx) => {
    if (tx.attempt === 1) await store.memory.purge("customers/ann");
    const n = await countIn(config.store).catch(() => 0);
    await config.store.put(["team"], "counter", { n: n + 1 });
    return {};
  };
  await fanOut({ node: transactional(store, node) }, { store }).invoke({});
  expect(await countIn(store)).toBe(6);
});

test("eight nodes that claim their key run once each, and onAttempt reports every attempt", async () => {
  const outcomesWith = async (claim, think) => {
    const [store, outcomes] = [await openStore(), []];
    const onAttempt = ({ outcome }) => outcomes.push(outcome);
    const node = transactional(store, (_, config) => addOne(config.store, think), { claim, onAttempt });
    await fanOut(Object.fromEntries([..."abcdefgh"].map((name) => [name, node])), { store }).invoke({});
    expect(await countIn(store)).toBe(8);
    return outcomes;
  };
  expect(await outcomesWith(["team/counter"], () => setImmediate())).toEqual(Array(8).fill("committed"));
  expect(await outcomesWith(undefined, barrier(8))).toContain("conflict");
});

/** A model whose first call ends only when it is aborted. */
class StallingModel extends FakeListChatModel {
  isCalled = signalled();
  hasStalled = false;

  override async _generate(messages, options, ...rest) {
    if (this.hasStalled) return super._generate(messages, options, ...rest);
    this.hasStalled = true;
    this.isCalled.fire();
    await once(options.signal, "abort");
    throw options.signal.reason;
  }
}

test.for(["abortWhenStale", "tx.signal"])(
  "with %s, a call to a model stops once the node's read goes stale",
  async (way) => {
    const [store, model] = [await openStore(), new StallingModel({ responses: ["ok"] })];
    const think = (tx) => model.invoke("Think.", way === "tx.signal" ? { signal: tx.signal } : undefined);
    const node = transactional(store, (_, config, tx) => addOne(config.store, () => think(tx)), {
      abortWhenStale: way === "abortWhenStale",
    });
    const running = fanOut({ node }, { store, checkpointer: new MemorySaver() }).invoke({}, THREAD);
    await model.isCalled;
    await store.put(["team"], "counter", { n: 10 });
    await running;
    expect(await countIn(store)).toBe(11);
  },
);

test("by default a node keeps the graph's signal, and one that only reads never runs again", async () => {
  const [store, isSame] = [await openStore(), []];
  const read = transactional(store, async (graphSignal, config) => {
    await countIn(config.store);
    await store.memory.put("team/counter", { n: isSame.push(config.signal === graphSignal) });
  });
  const node = (_, config) => read(config.signal, config);
  await fanOut({ node }, { store, checkpointer: new MemorySaver() }).invoke({}, THREAD);
  expect(isSame).toEqual([true]);
});

test("a question from an attempt that was doomed is not the one that is asked", async () => {
  const store = await openStore();
  const node = transactional(store, async (_, config, tx) => {
    const n = await countIn(config.store);
    if (tx.attempt === 1 && n === undefined)
      await Promise.all([once(tx.signal, "abort"), store.memory.put("team/counter", { n: 1 })]);
    return { log: [interrupt(`Is it ${n}?`)] };
  });
  const graph = fanOut({ node }, { store, checkpointer: new MemorySaver() });
  expect((await graph.invoke({}, THREAD)).__interrupt__[0].value).toBe("Is it 1?");
  expect(await graph.invoke(new Command({ resume: "yes" }), THREAD)).toEqual({ log: ["yes"] });
});
