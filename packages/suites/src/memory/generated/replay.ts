// The serial replay: history's ops are run on the model one at a time, and each must get the answers that it really got.
import assert from "node:assert/strict";
import type { HistoryOp, Retraction } from "@noclobber/memory";
import { TICK_MS } from "./commands.js";
import { applyWrite, conditionHolds, emptyState, judgeAttempt, type State, withoutExpired } from "./model.js";
import { type CommandRecord, lastAttemptOf, type StepRecord } from "./records.js";

/** One op of history, the command that made it, and the model's state after it. */
export interface Commit {
  readonly op: HistoryOp;
  /** Null for a sweep of expired keys. */
  readonly record: CommandRecord | null;
  /** The state that it found, without the keys that had expired. */
  readonly before: State;
  readonly state: State;
}

/** Says why a step could not have ended as it did in an attempt that counts, or nothing if it could. */
export function judgeStepError({ step, error }: StepRecord): string | undefined {
  if (step.call === "put-invalid") return error === "invalid_value" ? undefined : "a value that is not JSON was taken";
  // Another's write may reorder the hits between two pages. The refusal tells nothing about any key.
  if (error === undefined || (error === "invalid_cursor" && step.call === "search")) return undefined;
  return `${JSON.stringify(step)} threw ${error}, and the attempt went on to count`;
}

/** A sweep changes nothing that anyone can read. */
function afterOp(before: State, { op, record }: Pick<Commit, "op" | "record">): State {
  const time = Date.parse(op.at);
  const state = withoutExpired(before, time);
  if (record === null) return state;
  if (record.command.call === "purge") state.keys.delete(record.command.key);
  for (const step of lastAttemptOf(record)) applyWrite(state, step, { version: op.version, time });
  return state;
}

/** After a retraction every key is as the surviving ops leave it. Those that it rewrote have its version. */
function afterRetraction(op: HistoryOp, { restored }: Retraction, earlier: readonly Commit[], before: State): State {
  const retractions = new Set([op.id, ...earlier.map((commit) => commit.op.id)]);
  let state = { ...emptyState(), isCreationOrderKnown: false };
  for (const commit of earlier) {
    if (!retractions.has(commit.op.retracted_by ?? "")) state = afterOp(state, commit);
  }
  state = withoutExpired(state, Date.parse(op.at));
  for (const kind of ["keys", "tools"] as const) {
    for (const [key, entry] of state[kind]) {
      const version = restored.some((restoredEntry) => restoredEntry.key === key)
        ? op.version
        : before[kind].get(key)?.version;
      assert.ok(version !== undefined, `${op.id} should have restored ${key}`);
      state[kind].set(key, { ...entry, version });
    }
  }
  return state;
}

function checkCommit(op: HistoryOp, record: CommandRecord, before: State): void {
  const { name, error, startedAt, endedAt } = record;
  assert.equal(error, undefined, `${name} was told ${error}, and yet it is in history`);
  assert.ok(startedAt.version < op.version && op.version <= endedAt.version, `${name} committed outside its call`);
  const time = Date.parse(op.at);
  assert.ok(startedAt.time <= time && time <= endedAt.time, `${name} has a time outside its call`);
  const attempt = lastAttemptOf(record);
  const problem = attempt.map(judgeStepError).find(Boolean) ?? judgeAttempt(before, attempt);
  assert.ok(problem === undefined, `In a serial replay, ${name} (${op.id}) would have seen something else: ${problem}`);
  const isAllowed = attempt.every((step) => conditionHolds(before, step));
  assert.ok(isAllowed, `${name} (${op.id}) committed although its ifVersion did not hold`);
}

function checkSweep(op: HistoryOp, before: State): void {
  const alive = op.write_set.find((key) => before.keys.has(key));
  assert.ok(alive === undefined, `A write was lost: ${op.id} swept ${alive} away, which had not expired`);
}

export class Replay {
  readonly commits: Commit[] = [];

  /** Throws if some op could not have got its answers at its place in history. */
  constructor(history: readonly HistoryOp[], records: readonly CommandRecord[]) {
    for (const op of history) {
      const before = withoutExpired(this.stateAt(op.version - 1), Date.parse(op.at));
      if (op.agent === undefined) {
        checkSweep(op, before);
        this.commits.push({ op, record: null, before, state: before });
        continue;
      }
      const record = records.find(({ name }) => name === op.agent);
      assert.ok(record !== undefined, `Nobody made ${op.id}`);
      assert.ok(this.commitOf(record) === undefined, `${record.name} committed twice`);
      checkCommit(op, record, before);
      const state =
        op.kind === "retract"
          ? afterRetraction(op, record.result as Retraction, this.commits, before)
          : afterOp(before, { op, record });
      this.commits.push({ op, record, before, state });
    }
  }

  commitOf(record: CommandRecord): Commit | undefined {
    return this.commits.find((commit) => commit.record === record);
  }

  stateAt(version: number): State {
    return this.commits.findLast(({ op }) => op.version <= version)?.state ?? emptyState();
  }

  /** Every state that the store was in at some moment of a command. */
  statesDuring({ startedAt, endedAt }: CommandRecord): State[] {
    const during = this.commits.filter(({ op }) => op.version > startedAt.version && op.version <= endedAt.version);
    return [this.stateAt(startedAt.version), ...during.map(({ state }) => state)].flatMap((state) => {
      // States are told apart by how many keys they have, since time only takes keys away.
      const distinct = new Map<number, State>();
      for (let time = startedAt.time; time <= endedAt.time; time += TICK_MS) {
        const live = withoutExpired(state, time);
        distinct.set(live.keys.size, live);
      }
      return [...distinct.values()];
    });
  }
}
