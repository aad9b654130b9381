// All that we need of LangGraph's running task. Its names with two underscores are not public, so tests pin them.
import { randomInt } from "node:crypto";
import { type BaseCheckpointSaver, Command, isCommand, type LangGraphRunnableConfig } from "@langchain/langgraph";

interface Scratchpad {
  interruptCounter: number;
  subgraphCounter: number;
  resume: unknown[];
}

/** How a node ended: with a value, or by throwing a command to its parent graph, which is no failure. */
export interface Ending {
  readonly value: unknown;
  readonly isThrown: boolean;
}

/** How many transactions a task has begun, in LangGraph's present attempt at it. */
const begun = new WeakMap<Scratchpad, { attempt: number | undefined; count: number }>();

/** A command's own JSON leaves out its graph. */
function flattened(value: unknown): unknown {
  if (Array.isArray(value)) return { list: value.map(flattened) };
  if (!isCommand(value)) return { value };
  return { command: { graph: value.graph, update: value.update, resume: value.resume, goto: value.goto } };
}

function revived({ list, command, value }: { list?: never[]; command?: never; value?: unknown }): unknown {
  return list?.map(revived) ?? (command === undefined ? value : new Command(command));
}

/** LangGraph leaves a subgraph's number on the address of its command to the parent, which then never gets it. */
export function readdressed(command: Command): Command {
  return new Command({ ...command, graph: String(command.graph).replace(/\|\d+$/, "") } as never);
}

export class Task {
  /** With no checkpointer, a node is never run again after a crash, and needs none. */
  readonly idempotencyKey: string | undefined;
  readonly #scratchpad: Scratchpad | undefined;
  readonly #serde: BaseCheckpointSaver["serde"] | undefined;
  readonly #interrupts: number;

  constructor({ configurable, executionInfo }: LangGraphRunnableConfig) {
    const scratchpad: Scratchpad | undefined = configurable?.__pregel_scratchpad;
    this.#scratchpad = scratchpad;
    this.#serde = configurable?.__pregel_checkpointer?.serde;
    this.#interrupts = scratchpad?.interruptCounter ?? -1;
    if (scratchpad === undefined || this.#serde === undefined || executionInfo === undefined) return;
    const earlier = begun.get(scratchpad);
    const count = earlier !== undefined && earlier.attempt === executionInfo.nodeAttempt ? earlier.count + 1 : 1;
    begun.set(scratchpad, { attempt: executionInfo.nodeAttempt, count });
    this.idempotencyKey = `langgraph:${executionInfo.taskId}:${count}`;
  }

  /**
   * Before each attempt. Its interrupts get the answers that were given. Its subgraphs start anew, since one that went
   * on from a checkpoint would skip writes that were never committed.
   */
  rewind(): void {
    if (this.#scratchpad === undefined) return;
    this.#scratchpad.interruptCounter = this.#interrupts;
    this.#scratchpad.subgraphCounter = randomInt(1, 2 ** 47);
  }

  /** Whether the node itself waits for an answer, as opposed to a subgraph in it. */
  get isWaiting(): boolean {
    return this.#scratchpad === undefined || this.#scratchpad.interruptCounter >= this.#scratchpad.resume.length;
  }

  /** As JSON, by the checkpointer's own serializer. */
  async stored({ value, isThrown }: Ending): Promise<[type: string, bytes: string] | null> {
    if (this.#serde === undefined || this.idempotencyKey === undefined) return null;
    const [type, bytes] = await this.#serde.dumpsTyped({ value: flattened(value), isThrown });
    return [type, Buffer.from(bytes).toString("base64")];
  }

  async loaded([type, bytes]: [string, string]): Promise<Ending> {
    const { value, isThrown } = await (this.#serde as BaseCheckpointSaver["serde"]).loadsTyped(
      type,
      Buffer.from(bytes, "base64"),
    );
    return { value: revived(value), isThrown };
  }
}
