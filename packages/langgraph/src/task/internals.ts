// Reads the state of LangGraph's running task. The fields that start with two underscores are not public API, so tests
// pin them.
import type { BaseCheckpointSaver, LangGraphRunnableConfig } from "@langchain/langgraph";

/** A task's counters. LangGraph makes a new one each time that it runs the task, except under a retry policy. */
export interface Scratchpad {
  /** The position of the last `interrupt()`, or -1. */
  interruptCounter: number;
  /** The number of the next `task()`, by which LangGraph finds its saved result. */
  callCounter: number;
  subgraphCounter: number;
  /** The answers so far, by position. */
  readonly resume: unknown[];
  /** An answer that was given without an interrupt's id, and is not yet in `resume`. */
  readonly nullResume: unknown;
  consumeNullResume(): unknown;
  readonly currentTaskInput: unknown;
}

/** What `task()` calls. */
export type CallTask = (func: (...args: unknown[]) => unknown, ...rest: unknown[]) => Promise<unknown>;

/** A task of a graph that has a checkpointer. */
export interface CheckpointedTask {
  readonly id: string;
  /** Identifies the task within its step of the graph. Unlike the id, it survives an `updateState`. */
  readonly path: string;
  readonly threadId: string;
  readonly checkpointId: string;
  /** The checkpoint that each graph around the task is at, by namespace, outermost first. */
  readonly checkpoints: Readonly<Record<string, string>>;
  readonly checkpointer: BaseCheckpointSaver;
  readonly scratchpad: Scratchpad;
  /** Counts the runs under a retry policy. */
  readonly nodeAttempt: number;
  /** Whether it may have run before: it is resumed or retried. */
  readonly mayHaveRun: boolean;
  /** False under `durability: "exit"`, which saves no checkpoint until the run ends. */
  readonly savesEachStep: boolean;
  /** Has LangGraph save the answers so far when the task ends. */
  saveAnswers(): void;
  readonly callTask: CallTask | undefined;
}

/** The real scratchpad behind each of our overlays. */
const originals = new WeakMap<Scratchpad, Scratchpad>();

export function getScratchpad({ configurable }: LangGraphRunnableConfig): Scratchpad | undefined {
  const given: Scratchpad | undefined = configurable?.__pregel_scratchpad;
  return given && (originals.get(given) ?? given);
}

/** A scratchpad that overrides some fields, and reads the others from the real one. */
export function overlayScratchpad(scratchpad: Scratchpad, fields: PropertyDescriptorMap): Scratchpad {
  const overlay = Object.create(scratchpad, fields);
  originals.set(overlay, scratchpad);
  return overlay;
}

export function withInternals<Config extends LangGraphRunnableConfig>(
  config: Config,
  scratchpad: Scratchpad,
  callTask: CallTask | undefined = config.configurable?.__pregel_call,
): Config {
  const configurable = { ...config.configurable, __pregel_scratchpad: scratchpad, __pregel_call: callTask };
  return { ...config, configurable };
}

export function getTaskId(config: LangGraphRunnableConfig | undefined): string | undefined {
  return config?.configurable?.__pregel_task_id;
}

/** The id of the tool call that this config was made for, if any. */
export function getToolCallId(config: LangGraphRunnableConfig): string | undefined {
  const { toolCall, toolCallId } = config as { toolCall?: { id?: string }; toolCallId?: string };
  return toolCall?.id || toolCallId || undefined;
}

/**
 * Returns undefined outside a graph, or in one with no checkpointer. Such a task is never run again after a crash or a
 * pause.
 */
export function getCheckpointedTask(config: LangGraphRunnableConfig): CheckpointedTask | undefined {
  const { configurable = {}, executionInfo } = config;
  const { durability, checkpointDuring } = config as { durability?: string; checkpointDuring?: boolean };
  const scratchpad = getScratchpad(config);
  const checkpointer: BaseCheckpointSaver | undefined = configurable.__pregel_checkpointer;
  if (scratchpad === undefined || checkpointer?.serde === undefined || executionInfo === undefined) return undefined;
  const hasAnswers = scratchpad.resume.length > 0 || scratchpad.nullResume !== undefined;
  return {
    id: executionInfo.taskId,
    path: JSON.stringify([config.metadata?.langgraph_node, config.metadata?.langgraph_path]),
    threadId: configurable.thread_id,
    checkpointId: executionInfo.checkpointId,
    checkpoints: configurable.checkpoint_map ?? {},
    checkpointer,
    scratchpad,
    nodeAttempt: executionInfo.nodeAttempt,
    mayHaveRun: configurable.__pregel_resuming === true || executionInfo.nodeAttempt > 1 || hasAnswers,
    savesEachStep: checkpointDuring !== false && (durability ?? configurable.__pregel_durability) !== "exit",
    saveAnswers: () => configurable.__pregel_send?.([["__resume__", [...scratchpad.resume]]]),
    callTask: configurable.__pregel_call,
  };
}
