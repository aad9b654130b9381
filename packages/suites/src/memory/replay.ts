// The oracles that every load shares: history replayed one op at a time must give what the clients saw.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { analyze } from "@noclobber/anomaly";
import type { Json, Memory } from "@noclobber/memory";
import type { Call, Testimony } from "./client.js";

interface State {
  readonly values: Record<string, Json>;
  readonly tools: Record<string, Json>;
}

function answerOf({ values, tools }: State, { call, argument }: Call): unknown {
  if (call === "get" || call === "tool") return (call === "get" ? values : tools)[argument] ?? null;
  const matches = ([key, value]: [string, Json]): boolean =>
    call === "list" ? key.startsWith(argument) : value === argument;
  return Object.fromEntries(Object.entries(values).filter(matches));
}

/** No load reads after it writes. */
function explains(state: State, { calls }: Testimony): boolean {
  return calls.every((call) => !("saw" in call) || isDeepStrictEqual(answerOf(state, call), call.saw));
}

function perform({ values, tools }: State, { calls }: Testimony): void {
  for (const one of calls) {
    if (one.call === "put") values[one.argument] = one.value;
    if (one.call === "putTool") tools[one.argument] = one.value;
    if (one.call === "append") values[one.argument] = [...((values[one.argument] as Json[]) ?? []), one.value];
  }
}

export async function checkHistory(memory: Memory, testimonies: readonly Testimony[]): Promise<void> {
  const writes = ({ calls }: Testimony): boolean => calls.some((call) => "value" in call);
  const writers = new Map(testimonies.filter(writes).map((one) => [one.name, one]));
  let readers = testimonies.filter((one) => !writes(one));
  const history = await memory.history();
  const commits = history.filter(({ kind }) => kind === "commit");
  assert.deepEqual(
    commits.map(({ agent }) => agent).sort(),
    [...writers.keys()].sort(),
    "History should have each acknowledged commit once",
  );

  let state: State = { values: {}, tools: {} };
  const undone = new Set<string | undefined>();
  for (const op of history) {
    readers = readers.filter((reader) => !explains(state, reader));
    if (op.kind === "commit") {
      const testimony = writers.get(op.agent as string) as Testimony;
      assert.ok(explains(state, testimony), `In a serial replay, ${op.agent} would have seen something else`);
      perform(state, testimony);
      continue;
    }
    undone.add(op.id);
    state = { values: {}, tools: {} };
    for (const earlier of commits.filter(
      ({ version, retracted_by }) => version < op.version && !undone.has(retracted_by),
    ))
      perform(state, writers.get(earlier.agent as string) as Testimony);
  }
  const [unexplained] = readers.filter((reader) => !explains(state, reader));
  assert.equal(unexplained?.name, undefined, "A reader saw a state that never was");
  const { items } = await memory.list();
  assert.deepEqual(
    Object.fromEntries(items.map(({ key, value }) => [key, value])),
    state.values,
    "The replay ends elsewhere",
  );

  const { level, serializable } = analyze(history);
  assert.deepEqual({ level, serializable }, { level: "l4", serializable: true });
  assert.deepEqual((await memory.verify()).problems, []);
}
