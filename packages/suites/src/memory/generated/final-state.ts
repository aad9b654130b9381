// When the agents are done, every way to look at the store has to agree with the replay.
import assert from "node:assert/strict";
import { PassThrough } from "node:stream";
import { analyze } from "@noclobber/anomaly";
import type { Change, Memory } from "@noclobber/memory";
import { type Clock, driverWithClock } from "../clock.js";
import { openMemory } from "../flaws.js";
import { KEYS } from "./commands.js";
import { judgeRead, type State, withoutExpired } from "./model.js";
import { lastAttemptOf } from "./records.js";
import type { Replay } from "./replay.js";

/** A key that no program writes. A watch has given every change once it gives this one. */
const LAST_KEY = "the end";

function valuesOf({ keys }: State): Map<string, unknown> {
  return new Map([...keys].map(([key, { value }]) => [key, value]));
}

async function checkEntries(memory: Memory, state: State, storeName: string): Promise<void> {
  const step = { call: "list", order: "created", prefix: "", limit: Infinity, pages: 1 } as const;
  const { items } = await memory.list("", { order: "created" });
  const problem = judgeRead(state, { step, pages: [{ items, hasMore: false }] });
  assert.ok(problem === undefined, `The replay ends elsewhere than ${storeName}: ${problem}`);
}

function checkChange({ key, value, version }: Change, replay: Replay): void {
  assert.deepEqual(value, replay.stateAt(version).keys.get(key)?.value, `Version ${version} of ${key} is wrong`);
}

async function checkEffects(memory: Memory, replay: Replay, delivered: string[]): Promise<void> {
  await memory.dispatch(({ id }) => delivered.push(id));
  const effects = await memory.effects();
  const expectedOps = replay.commits.flatMap(({ op, record }) =>
    (record === null ? [] : lastAttemptOf(record)).flatMap(({ step }) => (step.call === "effect" ? [op.id] : [])),
  );
  assert.deepEqual(
    effects.map(({ op }) => op),
    expectedOps,
    "The outbox should hold the effects of the commits",
  );
  assert.deepEqual(
    effects.filter(({ state }) => state === "pending" || state === "failed"),
    [],
  );
  const begun = effects.filter(({ attempts }) => attempts > 0).map(({ id }) => id);
  assert.deepEqual(delivered, begun, "Each effect should be delivered once, in the order of commits");
}

async function checkExport(memory: Memory, state: State, clock: Clock): Promise<void> {
  const copy = await openMemory(":memory:", "none", { driver: (real) => driverWithClock(clock, real) });
  try {
    const stream = new PassThrough();
    await Promise.all([memory.export(stream).finally(() => stream.end()), copy.import(stream)]);
    await checkEntries(copy, state, "an import of the store's export");
    assert.deepEqual(await copy.history(), await memory.history());
  } finally {
    await copy.close();
  }
}

/** This writes `LAST_KEY`, so it comes last. */
async function checkWatch(memory: Memory, replay: Replay, state: State, clock: Clock): Promise<void> {
  await memory.transact((tx) => tx.put(LAST_KEY, 0));
  const changes: Change[] = [];
  // The watch ends when the store is closed.
  await new Promise((resolve, reject) => {
    const onChange = (change: Change): unknown => (change.key === LAST_KEY ? resolve(null) : changes.push(change));
    memory.watch({ since: 0, onChange, onError: reject }).catch(reject);
  });
  const values = new Map<string, unknown>();
  // A purged key's changes come under a stand-in name.
  for (const change of changes.filter(({ key }) => KEYS.includes(key))) {
    checkChange(change, replay);
    const hasExpired = change.expires_at !== undefined && Date.parse(change.expires_at) <= clock.now;
    if (change.value === undefined || hasExpired) values.delete(change.key);
    else values.set(change.key, change.value);
  }
  assert.deepEqual(values, valuesOf(state), "A watch from the start should end at the present state");
}

export async function checkFinalState(
  memory: Memory,
  replay: Replay,
  delivered: string[],
  clock: Clock,
): Promise<void> {
  const state = withoutExpired(replay.stateAt(Infinity), clock.now);
  await checkEntries(memory, state, "the store");
  for (const key of KEYS) {
    for (const change of await memory.versions(key)) checkChange(change, replay);
  }
  await checkEffects(memory, replay, delivered);
  const { level, serializable } = analyze(replay.commits.map(({ op }) => op));
  assert.deepEqual({ level, serializable }, { level: "l4", serializable: true });
  assert.deepEqual((await memory.verify()).problems, []);
  await checkExport(memory, state, clock);
  await checkWatch(memory, replay, state, clock);
}
