// The idempotency key of each transactional call in a task. The keys are a stored format.
//
// A tool call's key has the call's id. Other calls are numbered in the order that they start, as all calls are in
// stores that release 0.1.0 wrote. When the task runs again, that order may differ, so a call first looks for a commit
// that has its own fingerprint.
import { setImmediate } from "node:timers/promises";
import type { Memory } from "@noclobber/memory";
import { canonicalHash, NoclobberError } from "@noclobber/memory/internal";
import type { CheckpointedTask, Scratchpad } from "./internals.js";
import type { StoredResult } from "./results.js";

/** A call that failed leaves its number unused. The search for earlier commits ends after this many unused in a row. */
const MAX_UNUSED_NUMBERS = 16;
const NO_COMMIT = Symbol("no commit");

/**
 * The fingerprint of the call that committed under each number. It is undefined if release 0.1.0 made the commit, or if
 * its result was purged.
 */
type Commits = ReadonlyMap<number, string | undefined>;

/** A hash of any value, or null if it is not JSON. */
export function tryHash(value: unknown): string | null {
  try {
    return canonicalHash([value]);
  } catch {
    return null;
  }
}

/**
 * A hash that tells a call from the others of its task. It changes if the function is edited, or if its input differs
 * between runs.
 */
export function fingerprintCall(
  task: CheckpointedTask,
  node: object,
  input: unknown,
  toolCallId: string | undefined,
): string {
  if (toolCallId !== undefined) return canonicalHash(toolCallId);
  return canonicalHash([String(node), input === task.scratchpad.currentTaskInput ? "state" : tryHash(input)]);
}

/**
 * Looks up the result that is stored under an idempotency key. If there is one, `transact` returns it without running
 * the callback.
 */
async function findStoredResult(
  memory: Memory,
  idempotencyKey: string,
): Promise<StoredResult | undefined | typeof NO_COMMIT> {
  try {
    return await memory.transact<StoredResult | undefined>({ idempotencyKey }, () => Promise.reject(NO_COMMIT));
  } catch (error) {
    if (error === NO_COMMIT) return NO_COMMIT;
    throw error;
  }
}

/** Hands out idempotency keys to the calls that one run of a task starts. */
class CallKeys {
  readonly task: CheckpointedTask;
  #startedCount = 0;
  readonly #startedByToolCall = new Map<string, number>();
  /** The fingerprint of the call that has each number in this run. */
  readonly #owners = new Map<number, string>();
  readonly #commits = new Map<Memory, Promise<Commits>>();

  constructor(task: CheckpointedTask) {
    this.task = task;
  }

  async keyForToolCall(memory: Memory, toolCallId: string): Promise<string> {
    const order = ++this.#startedCount;
    const count = (this.#startedByToolCall.get(toolCallId) ?? 0) + 1;
    this.#startedByToolCall.set(toolCallId, count);
    const commits = await this.#earlierCommits(memory);
    const isFromFirstRelease = commits.has(order) && commits.get(order) === undefined;
    if (isFromFirstRelease && !this.#owners.has(order)) return this.#claim(order, toolCallId);
    return `langgraph:${this.task.id}:tool:${toolCallId}:${count}`;
  }

  async keyForCall(memory: Memory, fingerprint: string): Promise<string> {
    const order = ++this.#startedCount;
    const commits = await this.#earlierCommits(memory);
    const matching = [...commits.keys()].filter((number) => commits.get(number) === fingerprint);
    const unclaimed = matching.find((number) => !this.#owners.has(number));
    if (unclaimed !== undefined) return this.#claim(unclaimed, fingerprint);
    if (matching.some((number) => this.#owners.get(number) !== fingerprint)) {
      throw new NoclobberError(
        "idempotency_mismatch",
        "This node's transactional calls started in another order than when it last ran, so one of them was given another's result and wrote nothing. Start them in a fixed order, or make each a task() or a node.",
      );
    }
    if (commits.has(order)) {
      // This number has a commit with another fingerprint. It counts as this call's, whose fingerprint has changed,
      // unless a call that starts in the same turn of the event loop claims it.
      await setImmediate();
      if (!this.#owners.has(order)) return this.#claim(order, fingerprint);
    }
    let free = order;
    while (commits.has(free) || this.#owners.has(free)) free++;
    return this.#claim(free, fingerprint);
  }

  #keyForNumber(number: number): string {
    return `langgraph:${this.task.id}:${number}`;
  }

  #claim(number: number, fingerprint: string): string {
    this.#owners.set(number, fingerprint);
    return this.#keyForNumber(number);
  }

  #earlierCommits(memory: Memory): Promise<Commits> {
    const commits = this.#commits.get(memory) ?? this.#findCommits(memory);
    this.#commits.set(memory, commits);
    return commits;
  }

  async #findCommits(memory: Memory): Promise<Commits> {
    const commits = new Map<number, string | undefined>();
    if (!this.task.mayHaveRun) return commits;
    let unusedInARow = 0;
    for (let number = 1; unusedInARow < MAX_UNUSED_NUMBERS; number++) {
      const result = await findStoredResult(memory, this.#keyForNumber(number));
      if (result === NO_COMMIT) {
        unusedInARow++;
      } else {
        const [, , record] = result ?? [];
        commits.set(number, record?.fingerprint);
        unusedInARow = 0;
      }
    }
    return commits;
  }
}

const keysByScratchpad = new WeakMap<Scratchpad, CallKeys>();

/**
 * The keys of the task's current run. A retry policy reuses the scratchpad, so a new attempt of the node starts afresh.
 */
export function callKeysFor(task: CheckpointedTask): CallKeys {
  const earlier = keysByScratchpad.get(task.scratchpad);
  const callKeys = earlier?.task.nodeAttempt === task.nodeAttempt ? earlier : new CallKeys(task);
  keysByScratchpad.set(task.scratchpad, callKeys);
  return callKeys;
}
