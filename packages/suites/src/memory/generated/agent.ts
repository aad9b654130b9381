// Makes a program's calls on a real memory, through its public API alone, and notes every answer.
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { isNoclobberError } from "@noclobber/errors";
import type { AttemptReport, ConflictError, Item, Memory, MemorySession, Transaction } from "@noclobber/memory";
import {
  COUNTER_KEY,
  type Command,
  type KeyRead,
  type KeyWrite,
  LIST_KEY,
  type Listing,
  type Search,
  type Step,
  TOOL,
  type TransactionCommand,
} from "./commands.js";
import type { CommandRecord, ReturnedItem, ReturnedPage, StepRecord, StorePosition } from "./records.js";

/** What the agents of one scope share. */
export interface Run {
  now(): StorePosition;
  readonly records: CommandRecord[];
  /** The ids of the effects that were delivered, in order. */
  readonly delivered: string[];
}

/** One agent's connection to its scope, with its session and the clock. */
export interface Actor {
  readonly name: string;
  readonly memory: Memory;
  /** Restores the agent's session from JSON, to write under the name `agent`. */
  resumeSession(agent: string): MemorySession;
  tick(): Promise<void>;
}

/** No lease on a lane runs out, however far a program moves the clock. */
const LEASE_MS = 600_000;

type Reader = Memory | Transaction | MemorySession;

/** The code of an expected error. Any other error is a fault, and fails the run. */
function expectedErrorCode(error: unknown): string {
  if (isNoclobberError(error)) return error.code;
  throw error;
}

function toPage(items: readonly (Item | undefined)[], hasMore = false): ReturnedPage {
  const present = items.filter((item) => item !== undefined);
  return {
    items: present.map(({ key, value, version, expires_at }) => ({ key, value, version, expires_at })),
    hasMore,
  };
}

function toSingleValuePage(key: string, value: unknown): ReturnedPage {
  return { items: value === undefined ? [] : [{ key, value }], hasMore: false };
}

async function fetchPage(
  reader: Reader,
  step: Listing | Search,
  cursor: string | null,
): Promise<{ items: Item[]; nextCursor: string | null }> {
  const { prefix, limit } = step;
  if (step.call === "list") {
    const { items, next_cursor } = await reader.list(prefix, { limit, cursor, order: step.order });
    return { items, nextCursor: next_cursor };
  }
  const { mode, word } = step;
  const minSimilarity = mode === "vector" || mode === "hybrid" ? step.minSimilarity : undefined;
  const { hits, next_cursor } = await reader.search(word, { prefix, limit, cursor, mode, minSimilarity });
  return { items: hits, nextCursor: next_cursor };
}

async function read(reader: Reader, step: KeyRead, { pages }: StepRecord): Promise<void> {
  if (step.call === "get") pages.push(toSingleValuePage(step.key, await reader.get(step.key)));
  else if (step.call === "items") pages.push(toPage(await reader.items(step.keys)));
  else {
    let cursor: string | null = null;
    do {
      const { items, nextCursor } = await fetchPage(reader, step, cursor);
      cursor = nextCursor;
      pages.push(toPage(items, cursor !== null));
    } while (cursor !== null && pages.length < step.pages);
  }
}

async function exportEntries(memory: Memory): Promise<ReturnedPage> {
  const stream = new PassThrough();
  const exported = text(stream);
  await memory.export(stream, { entriesOnly: true });
  stream.end();
  const lines = (await exported).split("\n").filter((line) => line !== "");
  return { items: lines.map((line): ReturnedItem => JSON.parse(line)), hasMore: false };
}

/** `options` are those that only a memory's writes take. */
function write(writer: Reader, step: KeyWrite, { ifVersion }: StepRecord, options: object = {}): unknown {
  switch (step.call) {
    case "put": {
      // The field that is undefined has to be left out, as JSON.stringify leaves it out.
      const value = { note: step.word, reason: undefined };
      const text = step.isSearchable ? undefined : false;
      return writer.put(step.key, value, { ifVersion, text, ttl: step.ttl, ...options });
    }
    case "reset":
      return writer.put(step.key, step.key === LIST_KEY ? [] : 0, { ttl: step.ttl, ...options });
    case "delete":
      return writer.delete(step.key, { ifVersion, ...options });
    case "append":
      return writer.append(LIST_KEY, step.item, options);
    case "increment":
      return writer.increment(COUNTER_KEY, step.by, options);
  }
}

async function runStep(tx: Transaction, step: Step, record: StepRecord, name: string): Promise<unknown> {
  switch (step.call) {
    case "get":
    case "items":
    case "list":
    case "search":
      return read(tx, step, record);
    case "peek":
      return record.pages.push(toSingleValuePage(step.key, await tx.peek(step.key)));
    case "tool":
      return record.pages.push(toSingleValuePage(TOOL, await tx.tool(TOOL)));
    case "tools":
      return record.pages.push(toPage(await tx.tools()));
    case "expect":
      return tx.expect(step.key, record.ifVersion ?? null);
    case "put-invalid":
      return tx.put(step.key, Number.NaN);
    case "putTool":
      return tx.putTool(TOOL, step.definition);
    case "deleteTool":
      return tx.deleteTool(TOOL);
    case "effect":
      return tx.effect(TOOL, { from: name, reason: undefined });
    default:
      return write(tx, step, record);
  }
}

function conditionKeyOf(step: Step): string | undefined {
  return step.call === "expect" || ("isConditional" in step && step.isConditional) ? step.key : undefined;
}

/** Asks for the version of each key that a step has a condition on. Returns a function that starts a step's record. */
async function readConditions(memory: Memory, steps: readonly Step[]): Promise<(step: Step) => StepRecord> {
  const versions = new Map<string | undefined, number | null>();
  for (const key of new Set(steps.map(conditionKeyOf))) {
    if (key !== undefined) versions.set(key, (await memory.entry(key))?.version ?? null);
  }
  return (step) => ({ step, pages: [], ifVersion: versions.get(conditionKeyOf(step)) });
}

async function runTransaction(memory: Memory, command: TransactionCommand, record: CommandRecord): Promise<unknown> {
  const startRecord = await readConditions(memory, command.steps);
  const callback = async (tx: Transaction): Promise<string> => {
    const attempt: StepRecord[] = [];
    record.attempts.push(attempt);
    for (const step of command.steps) {
      const stepRecord = startRecord(step);
      attempt.push(stepRecord);
      await runStep(tx, step, stepRecord, record.name).catch((error) => {
        stepRecord.error = expectedErrorCode(error);
        if (!command.catchesErrors) throw error;
      });
    }
    return record.name;
  };
  const options = { agent: record.name, idempotencyKey: command.idempotencyKey };
  if (command.call === "transact") {
    const onAttempt = ({ conflict }: AttemptReport): unknown => conflict && record.conflicts.push(conflict);
    return memory.transact({ ...options, claim: command.claim, onAttempt, maxAttempts: 1000 }, callback);
  }
  const tx = await memory.begin(options);
  await callback(tx);
  return tx.commit();
}

async function execute(actor: Actor, command: Command, record: CommandRecord, run: Run): Promise<unknown> {
  const { memory } = actor;
  const agent = record.name;
  // This takes one step, so that a transaction that starts at the same moment has made its first read by then.
  if (command.call === "tick" || command.call === "purge") await memory.get(COUNTER_KEY);
  switch (command.call) {
    case "transact":
    case "begin":
      return runTransaction(memory, command, record);
    case "read": {
      const stepRecord: StepRecord = { step: command.step, pages: [] };
      record.attempts.push([stepRecord]);
      if (command.step.call === "export") return stepRecord.pages.push(await exportEntries(memory));
      return read(memory, command.step, stepRecord);
    }
    case "write": {
      const stepRecord = (await readConditions(memory, [command.step]))(command.step);
      record.attempts.push([stepRecord]);
      return write(memory, command.step, stepRecord, { agent, idempotencyKey: command.idempotencyKey });
    }
    case "session-read": {
      const stepRecord: StepRecord = { step: command.step, pages: [] };
      record.attempts.push([stepRecord]);
      return read(actor.resumeSession(agent), command.step, stepRecord);
    }
    case "session-write": {
      const stepRecord = (await readConditions(memory, [command.step]))(command.step);
      record.attempts.push([stepRecord]);
      return write(actor.resumeSession(agent), command.step, stepRecord);
    }
    case "tick":
      return actor.tick();
    case "purge":
      return memory.purge(command.key, { agent });
    case "retract": {
      const commits = (await memory.history()).filter(({ kind, retracted_by }) => kind === "commit" && !retracted_by);
      const target = commits.at(-1 - command.back);
      return target && memory.retract(target.version, { agent });
    }
    case "dispatch":
      return memory.dispatch(({ id }) => run.delivered.push(id), { lease: LEASE_MS });
    case "resolveEffect": {
      const [blocked] = await memory.effects({ state: "blocked" });
      return blocked && memory.resolveEffect(blocked.id, "cancel");
    }
    case "prune":
    case "reembed":
    case "verify":
      return memory[command.call]();
  }
}

/** Runs one command, and adds its record to the run. */
export async function runCommand(actor: Actor, name: string, command: Command, run: Run): Promise<void> {
  const startedAt = run.now();
  const record: CommandRecord = {
    name,
    agent: actor.name,
    command,
    startedAt,
    endedAt: startedAt,
    attempts: [],
    conflicts: [],
  };
  try {
    record.result = await execute(actor, command, record, run);
  } catch (error) {
    record.error = expectedErrorCode(error);
    if (record.error === "conflict") record.conflicts.push((error as ConflictError).conflict);
  }
  record.endedAt = run.now();
  run.records.push(record);
}
