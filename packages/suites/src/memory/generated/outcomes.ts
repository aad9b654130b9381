// Judges what each caller was told: that it committed, that it was a repeat, or that it failed.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import type { Receipt, VerifyReport } from "@noclobber/memory";
import type { Command } from "./commands.js";
import { conditionHolds, judgeAttempt } from "./model.js";
import { type CommandRecord, lastAttemptOf } from "./records.js";
import { judgeStepError, type Replay } from "./replay.js";

const WRITES = new Set(["put", "reset", "delete", "append", "increment", "expect", "putTool", "deleteTool", "effect"]);

/** The errors that a command of each kind may end with. */
const POSSIBLE_ERRORS: Partial<Record<Command["call"], readonly string[]>> = {
  transact: ["conflict", "invalid_value"],
  begin: ["conflict", "invalid_value", "invalid_cursor"],
  write: ["conflict", "idempotency_mismatch"],
  read: ["invalid_cursor"],
  "session-read": ["invalid_cursor"],
  "session-write": ["conflict"],
  purge: ["effects_undelivered"],
  retract: ["cannot_retract"],
  resolveEffect: ["not_found"],
  reembed: ["reembed_interrupted"],
};

function idempotencyKeyOf({ command }: CommandRecord): string | undefined {
  return "idempotencyKey" in command ? command.idempotencyKey : undefined;
}

function hasWritten(record: CommandRecord): boolean {
  return lastAttemptOf(record).some(({ step, error }) => WRITES.has(step.call) && error === undefined);
}

/**
 * What a write outside a transaction asked for. Its condition and its `ttl` are no part of that, since a retry may
 * renew them.
 */
function requestOf(record: CommandRecord): unknown {
  return lastAttemptOf(record).map(({ step }) => ({ ...step, isConditional: undefined, ttl: undefined }));
}

/** Every attempt reads one state of the store, even one that is then thrown away. */
function checkSnapshots(record: CommandRecord, replay: Replay): void {
  const states = replay.statesDuring(record);
  for (const attempt of record.attempts) {
    for (const peek of attempt.filter(({ step }) => step.call === "peek")) {
      const isExplained = states.some(
        (state) => judgeAttempt(state, attempt, (stepRecord) => stepRecord === peek) === undefined,
      );
      assert.ok(isExplained, `${record.name} peeked at a value that never was`);
    }
    const problems = states.map((state) => judgeAttempt(state, attempt));
    assert.ok(problems.includes(undefined), `${record.name} saw a state that never was: ${problems.join("; ")}`);
  }
}

/** A refusal must have a cause, or a store that refused everything would pass. */
function checkError(record: CommandRecord, replay: Replay, hasReembed: boolean): void {
  const { name, command, error = "" } = record;
  assert.ok(POSSIBLE_ERRORS[command.call]?.includes(error), `${name} failed with ${error}`);
  // A session's refusals are judged by its rules.
  if ((error !== "conflict" && error !== "invalid_cursor") || command.call === "session-write") return;
  const states = replay.statesDuring(record);
  if (command.call === "transact" || command.call === "write") {
    const isRefusable = states.some((state) => lastAttemptOf(record).some((step) => !conditionHolds(state, step)));
    assert.ok(isRefusable, `${name} got a conflict, although its every ifVersion held`);
  } else {
    assert.ok(states.length > 1 || hasReembed, `${name} got ${error}, although nothing was committed meanwhile`);
  }
}

/** A command that was acknowledged and is not in history has to be a repeat, or to have written nothing. */
function checkAcknowledged(record: CommandRecord, replay: Replay, records: readonly CommandRecord[]): void {
  const { name, command, result } = record;
  const commit = replay.commitOf(record);
  if (command.call === "verify") assert.deepEqual((result as VerifyReport).problems, []);
  if (command.call === "purge") assert.ok(commit !== undefined, `The purge ${name} is not in history`);
  if (commit !== undefined) {
    const receipt = { op: commit.op.id, version: commit.op.version };
    if (command.call === "transact") assert.equal(result, name, `${name} committed, and got another's result`);
    if (command.call === "write" || command.call === "begin") assert.deepEqual(result, receipt);
    if (command.call === "session-write") assert.equal((result as Receipt).version, receipt.version);
    return;
  }
  const key = idempotencyKeyOf(record);
  const mayRepeat = key !== undefined && records.some((other) => other !== record && idempotencyKeyOf(other) === key);
  // What a repeat was told is judged with the other commands under its key.
  const hasOwnResult = command.call === "transact" && result === name;
  if (mayRepeat && !hasOwnResult) return;
  assert.ok(!hasWritten(record), `A write was lost: ${name} was acknowledged, and is not in history`);
  const problem = lastAttemptOf(record).map(judgeStepError).find(Boolean);
  assert.ok(problem === undefined, `In a serial replay, ${name} would have seen something else: ${problem}`);
}

/** One command commits under a key. After a direct write, another is a repeat if it asks for the same, and else refused. */
function checkIdempotency(recordsWithKey: readonly CommandRecord[], replay: Replay): void {
  const [first, second] = recordsWithKey.filter((record) => replay.commitOf(record) !== undefined);
  assert.ok(second === undefined, `${first?.name} and ${second?.name} both committed under one idempotency key`);
  // A transaction that only read takes the key too, though it is not in history.
  const hasReader = recordsWithKey.some((record) => record.error === undefined && !hasWritten(record));
  const firstVersion = first && replay.commitOf(first)?.op.version;

  for (const record of recordsWithKey.filter((other) => other !== first)) {
    const { name, command, result, error } = record;
    if (error === undefined)
      assert.ok(first || hasReader, `A write was lost: ${name} repeated a commit that never was`);
    if (command.call === "begin" && error === undefined)
      assert.equal((result as Receipt | null)?.version, firstVersion);
    if (command.call !== "write" || error === "conflict") continue;
    const isDifferent = first?.command.call === "write" && !isDeepStrictEqual(requestOf(record), requestOf(first));
    if (isDifferent) {
      assert.equal(
        error,
        "idempotency_mismatch",
        `A write was lost: ${name} was told that another's write was its own`,
      );
    } else {
      assert.equal(error, undefined, `${name} was refused as a different request`);
      assert.equal((result as Receipt).repeated, true, `${name} was not told that it was a repeat`);
      if (first !== undefined) assert.equal((result as Receipt).version, firstVersion);
    }
  }
}

/** `hasReembed` says that the vectors may have been replaced, which ends snapshots with no commit. */
export function checkOutcomes(records: readonly CommandRecord[], replay: Replay, hasReembed: boolean): void {
  for (const record of records) {
    checkSnapshots(record, replay);
    if (record.error === undefined) checkAcknowledged(record, replay, records);
    else checkError(record, replay, hasReembed);
  }
  for (const key of new Set(records.map(idempotencyKeyOf))) {
    const recordsWithKey = records.filter((record) => idempotencyKeyOf(record) === key);
    if (key !== undefined) checkIdempotency(recordsWithKey, replay);
  }
}
