import { Command, interrupt, MemorySaver, START, StateGraph, task } from "@langchain/langgraph";
import { transactional } from "@noclobber/langgraph";
import { signalled } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { ForgetfulSaver, fanOut, openStore, State, THREAD } from "./testing/graphs.js";

/** A thread of one node. `start` and `answer` give the question that it pauses on, if any. */
function threadOf(store, node, { checkpointer = new MemorySaver(), ...options } = {}) {
  const graph = fanOut({ node }, { store, checkpointer });
  const run = async (input) => (await graph.invoke(input, { ...THREAD, ...options })).__interrupt__?.[0].value;
  return { graph, start: () => run({}), answer: (resume) => run(new Command({ resume })), retry: () => run(null) };
}

async function startRefundThread(
  options,
  { ask = (amount) => `Refund ${amount}?`, beforeCommit = () => {}, wrap = (node) => node } = {},
) {
  const store = await openStore();
  await store.put(["orders"], "1", { amount: 20 });
  const node = transactional(store, async (_, config, tx) => {
    const { amount } = (await config.store.get(["orders"], "1")).value;
    tx.effect("asked");
    if (interrupt(ask(amount)) === "yes") tx.put("refunded", amount);
    await beforeCommit(tx);
  });
  const change = (amount) => store.memory.put("orders/1", { amount });
  return { ...threadOf(store, wrap(node), options), store, change, refunded: () => store.memory.get("refunded") };
}

test.for([
  ["by default", {}, {}],
  ["under durability exit", { durability: "exit" }, {}],
  ["in a subgraph", {}, { wrap: (node) => fanOut({ node }) }],
])("an approval of what has since changed is asked for again, %s", async ([, options, variant]) => {
  const { start, answer, change, refunded } = await startRefundThread(options, variant);
  expect(await start()).toBe("Refund 20?");
  await change(2000);
  expect([await answer("yes"), await refunded()]).toEqual(["Refund 2000?", undefined]);
  await change(30);
  expect([await answer("no"), await refunded()]).toEqual(["Refund 30?", undefined]);
  expect([await answer("yes"), await refunded()]).toEqual([undefined, 30]);
});

test("control: with no note of what was read, 2,000 is refunded on the approval of 20", async () => {
  const { start, answer, change, refunded } = await startRefundThread({ checkpointer: new ForgetfulSaver() });
  await start();
  await change(2000);
  expect([await answer("yes"), await refunded()]).toEqual([undefined, 2000]);
});

test("it is asked again though the question reads the same, and a later refusal stands when the value comes back", async () => {
  const { start, answer, change, refunded } = await startRefundThread({}, { ask: () => "Refund?" });
  await start();
  await change(2000);
  expect(await answer("yes")).toBe("Refund?");
  await change(20);
  expect([await answer("no"), await answer("no"), await refunded()]).toEqual(["Refund?", undefined, undefined]);
});

test("an answer by the interrupt's id is checked too", async () => {
  const { graph, start, answer, change, refunded } = await startRefundThread();
  const approve = async () => answer({ [(await graph.getState(THREAD)).tasks[0].interrupts[0].id]: "yes" });
  await start();
  await change(2000);
  expect([await approve(), await approve(), await refunded()]).toEqual(["Refund 2000?", undefined, 2000]);
});

test("an approval stands if only other keys changed, though the question has the time in it", async () => {
  const { store, start, answer, refunded } = await startRefundThread({}, { ask: () => performance.now() });
  await start();
  await store.put(["orders"], "2", { amount: 5 });
  expect([await answer("yes"), await refunded()]).toEqual([undefined, 20]);
});

test("a conflict after the resume asks again if it changes the question, and keeps the answer if not", async () => {
  for (const [ask, outcome] of [
    [undefined, ["Refund 2000?", undefined, 0]],
    [() => "Refund whatever it costs?", [undefined, 2000, 1]],
  ]) {
    const beforeCommit = (tx) => tx.attempt === 1 && thread.change(2000);
    const thread = await startRefundThread({}, { ask, beforeCommit });
    await thread.start();
    const question = await thread.answer("yes");
    expect([question, await thread.refunded(), (await thread.store.memory.effects()).length]).toEqual(outcome);
  }
});

test.for([
  ["get", (tx) => tx.get("notes/a"), "notes/a"],
  ["update", (tx) => tx.update("notes/a", (old) => old), "notes/a"],
  ["a step", (tx) => tx.step((inner) => inner.get("notes/a")), "notes/a"],
  ["the absence of a key", (tx) => tx.items(["notes/new"]), "notes/new"],
  ["a listing", (tx) => tx.list("notes/"), "notes/new"],
  [
    "a second page",
    async (tx) => tx.list("notes/", { cursor: (await tx.list("notes/", { limit: 1 })).next_cursor }),
    "notes/new",
  ],
  ["a search", (tx) => tx.search("tea"), "notes/new"],
])("what was read by %s is checked after a pause", async ([, read, key]) => {
  for (const changed of ["elsewhere", key]) {
    const store = await openStore();
    for (const name of ["a", "b"]) await store.memory.put(`notes/${name}`, "tea");
    const node = transactional(store, async (_, __, tx) => {
      tx.put("notes/own", `tea at ${performance.now()}`);
      await Promise.all([read(tx), tx.get("notes/own")]);
      interrupt("Go?");
    });
    const { start, answer } = threadOf(store, node);
    await start();
    await store.memory.put(changed, changed === key ? "more tea" : "coffee");
    expect(await answer("yes")).toBe(changed === key ? "Go?" : undefined);
  }
});

test("of two questions, only those after the changed read are asked again", async () => {
  const store = await openStore();
  const node = transactional(store, async (_, __, tx) => {
    const first = interrupt(`a is ${await tx.get("a")}`);
    tx.put("answers", [first, interrupt(`b is ${await tx.get("b")}`)]);
  });
  const { start, answer } = threadOf(store, node);
  expect([await start(), await answer(1)]).toEqual(["a is undefined", "b is undefined"]);
  await store.memory.put("b", "new");
  expect(await answer(2)).toBe("b is new");
  await store.memory.put("a", "new");
  expect([await answer(3), await answer(4), await answer(5)]).toEqual(["a is new", "b is new", undefined]);
  expect(await store.memory.get("answers")).toEqual([4, 5]);
});

test("a question after a call that has committed does not get that call's answer, nor a task its result", async () => {
  const store = await openStore();
  const echo = task("echo", async (text) => text);
  const call = transactional(store, async (_, __, tx) =>
    tx.append("answers", [await echo("inner"), interrupt("First?")]),
  );
  const { graph, start, answer } = threadOf(store, async (state, config) => {
    await call(state, config);
    return { log: [await echo("outer"), interrupt("Second?")] };
  });
  expect([await start(), await answer("one"), await answer("two")]).toEqual(["First?", "Second?", undefined]);
  expect([await store.memory.get("answers"), (await graph.getState(THREAD)).values.log]).toEqual([
    [["inner", "one"]],
    ["outer", "two"],
  ]);
});

async function startDraftThread(options) {
  const store = await openStore();
  const drafts = [];
  const draft = task("draft", async (notes) => drafts.push(notes) && [...notes, "mine"]);
  const node = transactional(store, async (_, __, tx) => {
    const notes = await draft((await tx.get("notes")) ?? []);
    interrupt(notes);
    tx.put("notes", notes);
  });
  return { ...threadOf(store, node, options), memory: store.memory, drafts };
}

test("a task's saved result is used after a pause only if what was read before it is unchanged", async () => {
  const { start, answer, memory, drafts } = await startDraftThread();
  await start();
  await memory.put("notes", ["theirs"]);
  expect([await answer("yes"), await answer("yes")]).toEqual([["theirs", "mine"], undefined]);
  expect([await memory.get("notes"), drafts]).toEqual([
    ["theirs", "mine"],
    [[], ["theirs"]],
  ]);
});

test("control: with no note of what was read, the task's old result is written over the other's note", async () => {
  const { start, answer, memory } = await startDraftThread({ checkpointer: new ForgetfulSaver() });
  await start();
  await memory.put("notes", ["theirs"]);
  await answer("yes");
  expect(await memory.get("notes")).toEqual(["mine"]);
});

test("a task's result is checked after a failure too, and one from an attempt that lost is never used", async () => {
  for (const isConflict of [false, true]) {
    const store = await openStore();
    const plusOne = task("plusOne", async (n) => n + 1);
    let hasFailed = false;
    const node = transactional(store, async (_, __, tx) => {
      tx.put("n", await plusOne((await tx.get("n")) ?? 0));
      if (hasFailed) return;
      if (tx.attempt === 1) await store.memory.put("n", 10);
      if (isConflict && tx.attempt === 1) return;
      hasFailed = true;
      throw new Error("crash");
    });
    const { start, retry } = threadOf(store, node);
    await expect(start()).rejects.toThrow("crash");
    await retry();
    expect(await store.memory.get("n")).toBe(11);
  }
});

test("a task that writes through the node's transaction runs again after a pause, so its write is not lost", async () => {
  const store = await openStore();
  const save = task("save", () => store.put(["team"], "note", { text: "kept" }));
  const node = transactional(store, async () => void [await save(), interrupt("Go?")]);
  const { start, answer } = threadOf(store, node);
  expect([await start(), await store.get(["team"], "note")]).toEqual(["Go?", null]);
  expect([await answer("yes"), await store.memory.get("team/note")]).toEqual([undefined, { text: "kept" }]);
});

test("notes leave the thread's state and updateState alone, and a newer one is refused", async () => {
  const checkpointer = new MemorySaver();
  const { graph, start, answer, refunded } = await startRefundThread({ checkpointer });
  await start();
  const state = await graph.getState(THREAD);
  expect(state).toMatchObject({
    values: { log: [] },
    next: ["node"],
    tasks: [{ interrupts: [{ value: "Refund 20?" }] }],
  });
  await checkpointer.putWrites(state.config, [["__noclobber__", { version: 2 }]], "newer");
  await expect(answer("yes")).rejects.toMatchObject({ code: "unsupported_version" });
  expect(await refunded()).toBeUndefined();
});

test("an approval is checked though the thread's state was edited during the pause", async () => {
  const { graph, start, answer, change, refunded } = await startRefundThread();
  await start();
  await graph.updateState(THREAD, { log: ["edited"] }, START);
  await change(2000);
  expect([await answer("yes"), await answer("yes"), await refunded()]).toEqual(["Refund 2000?", undefined, 2000]);
});

test("calls that start in another order after a pause each commit once", async () => {
  const store = await openStore();
  const save = transactional(store, (name, _, tx) => tx.append("saved", name));
  const { start, answer } = threadOf(store, async (_, config) => {
    const [refund] = await Promise.allSettled([
      (async () => interrupt("Refund?") && save("refund", config))(),
      save("note", config),
    ]);
    if (refund.status === "rejected") throw refund.reason;
  });
  await start();
  await answer("yes");
  expect(await store.memory.get("saved")).toEqual(["note", "refund"]);
});

test("a call whose input is not repeatable is replayed by its order, and a mix-up of that order is an error", async () => {
  const store = await openStore();
  const save = transactional(store, (text, _, tx) => tx.append("saved", text));
  const timed = threadOf(store, async (_, config) => void [await save(performance.now(), config), interrupt("Go?")]);
  await timed.start();
  await timed.answer("yes");
  expect(await store.memory.get("saved")).toHaveLength(1);

  let texts = ["note"];
  const swapped = threadOf(store, async (_, config) => {
    for (const text of texts) await save(text, config);
    interrupt("Go?");
  });
  await swapped.start();
  texts = ["refund", "note"];
  await expect(swapped.answer("yes")).rejects.toMatchObject({ code: "idempotency_mismatch" });
});

test("a node that the first release committed is replayed, and a result of a newer one is refused", async () => {
  const result = Buffer.from('{"value":{"value":{"log":["as before"]}},"isThrown":false}').toString("base64");
  for (const stored of [
    ["json", result],
    ["json", result, { version: 2 }],
  ]) {
    const store = await openStore();
    const node = transactional(store, (_, __, tx) => tx.put("ran", true));
    const graph = fanOut({ node }, { store, checkpointer: new MemorySaver(), interruptBefore: ["node"] });
    await graph.invoke({}, THREAD);
    const [{ id }] = (await graph.getState(THREAD)).tasks;
    await store.memory.transact({ idempotencyKey: `langgraph:${id}:1` }, () => stored);
    const outcome = await graph.invoke(null, THREAD).catch(({ code }) => code);
    expect([outcome, await store.memory.get("ran")]).toEqual([
      stored.length === 2 ? { log: ["as before"] } : "unsupported_version",
      undefined,
    ]);
  }
});

test("a commit waits for its step's checkpoint, and an abort ends the wait with nothing written", async () => {
  const store = await openStore();
  const checkpointer = new MemorySaver();
  const [saved, hasRun, controller] = [signalled(), signalled(), new AbortController()];
  const put = checkpointer.put.bind(checkpointer);
  checkpointer.put = (...args) => saved.then(() => put(...args));
  const node = transactional(store, (_, __, tx) => void [tx.put("ran", true), hasRun.fire()]);
  let call: unknown;
  const graph = fanOut({ node: (state, config) => (call = node(state, config)) }, { store, checkpointer });
  const running = graph.invoke({}, { ...THREAD, signal: controller.signal }).catch(() => {});
  await hasRun;
  controller.abort();
  await expect(call).rejects.toMatchObject({ name: "AbortError" });
  saved.fire();
  await running;
  expect(await store.memory.get("ran")).toBeUndefined();
});

test("a node commits in a subgraph that saves no checkpoints", async () => {
  const store = await openStore();
  const inner = fanOut({ node: transactional(store, (_, __, tx) => tx.increment("n")) }, { checkpointer: false });
  const graph = new StateGraph(State)
    .addNode("inner", inner)
    .addEdge(START, "inner")
    .compile({ store, checkpointer: new MemorySaver() });
  for (const thread_id of ["one", "two"]) await graph.invoke({}, { configurable: { thread_id } });
  expect(await store.memory.get("n")).toBe(2);
});
