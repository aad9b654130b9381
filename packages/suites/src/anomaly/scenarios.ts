// One small race for each rule of the checker. Each tells from its own store whether harm was done, never from its trace.
import { createRecorder, type PaperOp, type Recorder, type TraceOp } from "@noclobber/anomaly";
import type { Task, World } from "@noclobber/stress";

/** Runs one schedule of a race. */
export type Scenario = (world: World) => Promise<{ isHarmed: boolean; trace: TraceOp[] }>;

function createLogicalClock(): () => number {
  let now = 0;
  return () => ++now;
}

/** The stores here answer at once, so with this clock the trace has the exact order of the calls. */
function createExactRecorder(): Recorder {
  return createRecorder({ clock: createLogicalClock() });
}

/** Two agents each add one to a number. */
export const lostIncrement: Scenario = async (world) => {
  const store = new Map([["total", 0]]);
  const recorder = createExactRecorder();
  const add = (task: Task): Promise<void> =>
    recorder.op({ agent: task.name }, async (op) => {
      const total = op.wrap(store).get("total") ?? 0;
      await task.point("write total");
      op.wrap(store).set("total", total + 1);
    });
  await world.run({ ann: add, bob: add });
  return { isHarmed: store.get("total") !== 2, trace: recorder.ops() };
};

/** A report depends on facts that another agent is still gathering. */
export const reportBeforeFacts: Scenario = async (world) => {
  const store = new Map<string, string>();
  const recorder = createExactRecorder();
  const publish = (key: string, dependsOn: string[]) => (task: Task) =>
    recorder.op({ agent: task.name, id: key, dependsOn }, async (op) => {
      op.wrap(store).get(key);
      await task.point(`write ${key}`);
      op.wrap(store).set(key, "done");
    });
  await world.run({ ann: publish("facts", []), bob: publish("report", ["facts"]) });
  // A Map lists its keys in the order in which they were first written.
  return { isHarmed: [...store.keys()][0] === "report", trace: recorder.ops() };
};

/** A tool is replaced while an agent plans with it. */
export const replacedTool: Scenario = async (world) => {
  const registry = new Map([["search", "v1"]]);
  const store = new Map<string, string | undefined>();
  const recorder = createExactRecorder();
  let isHarmed = false;
  await world.run({
    ann: (task) =>
      recorder.op({ agent: task.name }, async (op) => {
        const tool = op.wrapTools(registry).get("search");
        await task.point("write plan");
        op.wrap(store).set("plan", tool);
        isHarmed = tool !== registry.get("search");
      }),
    bob: (task) => recorder.op({ agent: task.name }, (op) => void op.wrapTools(registry).set("search", "v2")),
  });
  return { isHarmed, trace: recorder.ops() };
};

/** Three agents write one key. Bob declares that he follows Ann, so only Cy is unordered with the others. */
export const unorderedWriters: Scenario = async (world) => {
  const store = new Map<string, string>();
  const recorder = createExactRecorder();
  const running = new Set<string>();
  let isHarmed = false;
  const write = (dependsOn: string[]) => (task: Task) =>
    recorder.op({ agent: task.name, id: task.name, dependsOn }, async (op) => {
      op.wrap(store).get("task");
      running.add(task.name);
      isHarmed ||= running.has("cy") && running.size > 1;
      await task.point("write status");
      op.wrap(store).set("status", task.name);
      running.delete(task.name);
    });
  await world.run({ ann: write([]), bob: write(["ann"]), cy: write([]) });
  return { isHarmed, trace: recorder.ops() };
};

/** Each of two doctors goes off call if the other is still on call. */
export const nobodyOnCall: Scenario = async (world) => {
  const onCall = new Map([
    ["ann", true],
    ["bob", true],
  ]);
  const recorder = createExactRecorder();
  const leaveTo = (colleague: string) => (task: Task) =>
    recorder.op({ agent: task.name }, async (op) => {
      if (!op.wrap(onCall).get(colleague)) return;
      await task.point("go off call");
      op.wrap(onCall).set(task.name, false);
    });
  await world.run({ ann: leaveTo("bob"), bob: leaveTo("ann") });
  return { isHarmed: ![...onCall.values()].includes(true), trace: recorder.ops() };
};

/** The recorder writes only the `schedule` model, so scenarios of the `paper` model write their own records. */
function createPaperTrace(): { trace: PaperOp[]; begin(task: Task): (fields: Partial<PaperOp>) => void } {
  const trace: PaperOp[] = [];
  const now = createLogicalClock();
  return {
    trace,
    begin(task) {
      const read_time = now();
      return ({ read_values = {}, write_values = {}, ...otherFields }) => {
        const sets = { read_set: Object.keys(read_values), write_set: Object.keys(write_values) };
        trace.push({
          agent: task.name,
          ...sets,
          read_values,
          write_values,
          read_time,
          write_time: now(),
          ...otherFields,
        });
      };
    },
  };
}

/** An agent quotes a price while the price is set. */
export const stalePrice: Scenario = async (world) => {
  const { trace, begin } = createPaperTrace();
  let price = "NULL";
  let isHarmed = false;
  await world.run({
    ann: async (task) => {
      const commit = begin(task);
      const quoted = price;
      await task.point("write quote");
      isHarmed = quoted !== price;
      commit({ read_values: { price: quoted }, write_values: { quote: quoted } });
    },
    bob: async (task) => {
      price = "20";
      begin(task)({ write_values: { price } });
    },
  });
  return { isHarmed, trace };
};

/** An agent copies a draft that its author then takes back. */
export const copyOfAbortedDraft: Scenario = async (world) => {
  const { trace, begin } = createPaperTrace();
  let draft = "NULL";
  let copy = "NULL";
  await world.run({
    ann: async (task) => {
      draft = "text";
      begin(task)({ txn: 1, write_values: { draft }, aborted: true });
      await task.point("abort");
      draft = "NULL";
    },
    bob: async (task) => {
      copy = draft;
      begin(task)({ txn: 2, preds: draft === "NULL" ? [] : [1], read_values: { draft }, write_values: { copy } });
    },
  });
  return { isHarmed: copy !== draft, trace };
};

/** One op issues two effects, and each travels by itself. */
export const overtakenEffect: Scenario = async (world) => {
  const { trace, begin } = createPaperTrace();
  // In the paper's records, `io` is the order in which effects were issued, and `co` that in which they completed.
  const io = [
    ["status", "started"],
    ["status", "done"],
  ] as const;
  const co: (typeof io)[number][] = [];
  const deliver = (effect: (typeof io)[number]) => async (task: Task) => {
    await task.point(`deliver ${effect[1]}`);
    co.push(effect);
    if (co.length === io.length) begin(task)({ io, co });
  };
  await world.run({ first: deliver(io[0]), second: deliver(io[1]) });
  return { isHarmed: new Map(co).get("status") !== "done", trace };
};

/** A tool is removed between an agent's plan and its call. */
export const removedTool: Scenario = async (world) => {
  const { trace, begin } = createPaperTrace();
  const tools = new Set(["mail"]);
  let isHarmed = false;
  await world.run({
    ann: async (task) => {
      const commit = begin(task);
      const visible = [...tools];
      await task.point("call tool");
      isHarmed = visible.includes("mail") && !tools.has("mail");
      commit({ planned_tool: "mail", tools_visible_at_read: visible, tools_used: [...tools] });
    },
    bob: async () => tools.clear(),
  });
  return { isHarmed, trace };
};
