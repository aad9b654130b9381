// The oracle that every workload shares: history, replayed one op at a time, must give what the clients read.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { analyze } from "@noclobber/anomaly";
import type { Json, Memory } from "@noclobber/memory";
import type { Call, TransactionRecord } from "./client.js";

interface State {
  readonly values: Record<string, Json>;
  readonly tools: Record<string, Json>;
}

function expectedResult({ values, tools }: State, { call, argument }: Call): unknown {
  if (call === "get" || call === "tool") return (call === "get" ? values : tools)[argument] ?? null;
  const matches = ([key, value]: [string, Json]): boolean =>
    call === "list" ? key.startsWith(argument) : value === argument;
  return Object.fromEntries(Object.entries(values).filter(matches));
}

/** Whether a transaction's reads all agree with a state. No workload reads after it writes. */
function readsMatch(state: State, { calls }: TransactionRecord): boolean {
  return calls.every((call) => !("result" in call) || isDeepStrictEqual(expectedResult(state, call), call.result));
}

function applyWrites({ values, tools }: State, { calls }: TransactionRecord): void {
  for (const call of calls) {
    if (call.call === "put") values[call.argument] = call.value;
    if (call.call === "putTool") tools[call.argument] = call.value;
    if (call.call === "append") values[call.argument] = [...((values[call.argument] as Json[]) ?? []), call.value];
  }
}

export async function checkHistory(memory: Memory, records: readonly TransactionRecord[]): Promise<void> {
  const hasWrites = ({ calls }: TransactionRecord): boolean => calls.some((call) => "value" in call);
  const writers = new Map(records.filter(hasWrites).map((record) => [record.name, record]));
  let readers = records.filter((record) => !hasWrites(record));
  const history = await memory.history();
  const commits = history.filter(({ kind }) => kind === "commit");
  assert.deepEqual(
    commits.map(({ agent }) => agent).sort(),
    [...writers.keys()].sort(),
    "History should have each acknowledged commit once",
  );

  let state: State = { values: {}, tools: {} };
  const retractions = new Set<string | undefined>();
  for (const op of history) {
    readers = readers.filter((reader) => !readsMatch(state, reader));
    if (op.kind === "commit") {
      const record = writers.get(op.agent as string) as TransactionRecord;
      assert.ok(readsMatch(state, record), `In a serial replay, ${op.agent} would have seen something else`);
      applyWrites(state, record);
      continue;
    }
    retractions.add(op.id);
    state = { values: {}, tools: {} };
    const surviving = commits.filter(
      ({ version, retracted_by }) => version < op.version && !retractions.has(retracted_by),
    );
    for (const commit of surviving) applyWrites(state, writers.get(commit.agent as string) as TransactionRecord);
  }
  const [unexplained] = readers.filter((reader) => !readsMatch(state, reader));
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
