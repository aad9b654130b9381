// One call of a transactional function within a LangGraph task. It follows the call through its retries, its pauses,
// and a rerun of the task after a crash.
import {
  Command,
  type CommandParams,
  isGraphInterrupt,
  isParentCommand,
  type LangGraphRunnableConfig,
} from "@langchain/langgraph";
import type { Memory, Transaction } from "@noclobber/memory";
import { NoclobberError } from "@noclobber/memory/internal";
import { type CallContext, InterruptAnswers, type NodeRun } from "./answers.js";
import { waitForCheckpoint } from "./checkpoints.js";
import { callKeysFor, fingerprintCall } from "./identity.js";
import { getCheckpointedTask, getScratchpad, getToolCallId, overlayScratchpad, withInternals } from "./internals.js";
import { loadNotes } from "./notes.js";
import { ReadLog } from "./read-log.js";
import { decodeResult, encodeResult, type NodeOutcome, type StoredResult, threadMarkerKey } from "./results.js";
import { freshCounterValue, noteUseOfTransaction, Subtasks } from "./subtasks.js";

type Config = LangGraphRunnableConfig;
type Node = (config: Config, transaction: Transaction) => unknown;

export interface Call {
  readonly idempotencyKey: string | undefined;
  /** Runs the node for one attempt. */
  run(transaction: Transaction, node: Node): Promise<NodeOutcome>;
  /** Runs at the end of each attempt, and returns what is to be stored with the commit. */
  prepareCommit(transaction: Transaction, outcome: NodeOutcome): Promise<StoredResult | null>;
  /**
   * Returns what to throw for the error that ended the transaction. An interrupt is noted only here, when no further
   * attempt can follow.
   */
  errorToThrow(error: unknown): Promise<unknown>;
  /** Returns the outcome that an earlier run of the task committed. */
  replay(stored: StoredResult): Promise<NodeOutcome>;
}

export function nestedTransactionError(problem: string): NoclobberError {
  return new NoclobberError(
    "nested_transaction",
    `${problem} Nothing was written. Make the inner nodes transactional, and not the outer one.`,
  );
}

async function captureOutcome(run: () => unknown): Promise<NodeOutcome> {
  try {
    return { value: await run(), isThrown: false };
  } catch (error) {
    if (!isParentCommand(error)) throw error;
    // LangGraph leaves a subgraph's number on the address of a command to its parent, and the parent then never gets
    // the command. So the number is removed.
    const graph = String(error.command.graph).replace(/\|\d+$/, "");
    return { value: new Command({ ...error.command, graph } as CommandParams), isThrown: true };
  }
}

/**
 * Makes the node's subgraphs start from scratch. One that resumed from a checkpoint would skip writes that were never
 * committed.
 */
function freshSubgraphCounter(): PropertyDescriptorMap {
  return { subgraphCounter: { value: freshCounterValue(), writable: true } };
}

/**
 * A call outside a graph, or in one with no checkpointer. It has no task id to commit under, and so is never replayed.
 */
function uncheckpointedCall(config: Config): Call {
  const scratchpad = getScratchpad(config);
  const interruptsBefore = scratchpad?.interruptCounter ?? -1;
  return {
    idempotencyKey: undefined,
    async run(transaction, node) {
      if (scratchpad === undefined) return captureOutcome(() => node(config, transaction));
      const overlay = overlayScratchpad(scratchpad, {
        ...freshSubgraphCounter(),
        interruptCounter: { value: interruptsBefore, writable: true },
      });
      try {
        return await captureOutcome(() => node(withInternals(config, overlay), transaction));
      } catch (error) {
        if (!isGraphInterrupt(error) || overlay.interruptCounter >= scratchpad.resume.length) throw error;
        throw nestedTransactionError("A subgraph cannot be interrupted inside a transactional node.");
      } finally {
        scratchpad.interruptCounter = Math.max(scratchpad.interruptCounter, overlay.interruptCounter);
      }
    },
    prepareCommit: async () => null,
    errorToThrow: async (error) => error,
    replay: () => Promise.reject(new Error("A call with no idempotency key cannot be replayed.")),
  };
}

/**
 * A call in a checkpointed task. It commits under an idempotency key, so a rerun of the task gets the stored result.
 */
class CheckpointedCall implements Call {
  readonly idempotencyKey: string;
  readonly #config: Config;
  readonly #context: CallContext;
  readonly #answers: InterruptAnswers;
  readonly #subtasks: Subtasks;
  #lastRun: NodeRun | undefined;
  #checkpointed: Promise<void> | undefined;

  constructor(config: Config, context: CallContext) {
    this.idempotencyKey = context.key;
    this.#config = config;
    this.#context = context;
    this.#answers = new InterruptAnswers(context);
    this.#subtasks = new Subtasks(context);
  }

  async run(transaction: Transaction, node: Node): Promise<NodeOutcome> {
    for (;;) {
      const run: NodeRun = { log: new ReadLog(), attempt: transaction.attempt, positions: [] };
      this.#lastRun = run;
      const observed = run.log.observe(transaction, noteUseOfTransaction);
      const runOnce = (): Promise<NodeOutcome> => captureOutcome(() => node(this.#configFor(run), observed));
      try {
        // A run that only confirms a question must leave no writes, so it is a step, which is rolled back if it throws.
        const outcome = await (this.#answers.mayNeedConfirmation ? transaction.step(runOnce) : runOnce());
        this.#answers.save();
        return outcome;
      } catch (error) {
        if (!isGraphInterrupt(error) || !this.#answers.confirm(run, error)) throw error;
      }
    }
  }

  async prepareCommit(transaction: Transaction, outcome: NodeOutcome): Promise<StoredResult> {
    const { task, notes, fingerprint } = this.#context;
    const savedId = notes.isCheckpointSaved ? task.checkpointId : undefined;
    this.#checkpointed ??= waitForCheckpoint(task, this.#config.signal, savedId);
    await this.#checkpointed;
    // This read lets `purgeThread` find the commit.
    await transaction.get(threadMarkerKey(task.threadId));
    const record = { fingerprint, last_answer: this.#answers.lastPosition, tasks: this.#subtasks.count };
    return encodeResult(task.checkpointer.serde, outcome, record);
  }

  async errorToThrow(error: unknown): Promise<unknown> {
    if (!isGraphInterrupt(error)) return error;
    const unanswered = this.#lastRun?.unanswered;
    if (unanswered !== undefined) return this.#answers.pause(unanswered, error);
    // The interrupt may come from a transactional call on another memory, inside this one.
    if (error === (await this.#context.notes.pendingInterrupt)) return error;
    return nestedTransactionError("A subgraph cannot be interrupted inside a transactional node.");
  }

  async replay(stored: StoredResult): Promise<NodeOutcome> {
    const outcome = await decodeResult(this.#context.task.checkpointer.serde, stored);
    const [, , record] = stored;
    this.#answers.skipPast(record?.last_answer ?? -1);
    this.#answers.save();
    this.#subtasks.skipPast(record?.tasks ?? 0);
    return outcome;
  }

  #configFor(run: NodeRun): Config {
    let position = -1;
    const overlay = overlayScratchpad(this.#context.task.scratchpad, {
      ...freshSubgraphCounter(),
      // `interrupt()` adds one to the counter, and then looks for an answer at the position that the counter has.
      interruptCounter: {
        get: () => position,
        set: () => {
          position = this.#answers.nextPosition(run);
        },
      },
      nullResume: { value: undefined },
    });
    return withInternals(this.#config, overlay, this.#subtasks.wrapCallTask(run.log));
  }
}

/** Starts a call. The calls of a task are numbered in the order in which they reach this function. */
export async function beginCall(memory: Memory, node: object, input: unknown, config: Config): Promise<Call> {
  const task = getCheckpointedTask(config);
  if (task === undefined) return uncheckpointedCall(config);
  const toolCallId = getToolCallId(config);
  const fingerprint = fingerprintCall(task, node, input, toolCallId);
  const callKeys = callKeysFor(task);
  const [key, notes] = await Promise.all([
    toolCallId === undefined ? callKeys.keyForCall(memory, fingerprint) : callKeys.keyForToolCall(memory, toolCallId),
    loadNotes(task),
  ]);
  return new CheckpointedCall(config, { task, notes, key, fingerprint });
}
