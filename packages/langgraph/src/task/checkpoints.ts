// A task's id is derived from its checkpoint's, and by default LangGraph runs the task while it still saves that
// checkpoint. If a crash lost it, the task would run again under a new id, and commit twice. So a commit waits for it.
import { setTimeout } from "node:timers/promises";
import type { BaseCheckpointSaver, LangGraphRunnableConfig } from "@langchain/langgraph";
import { NoclobberError } from "@noclobber/errors";
import type { CheckpointedTask } from "./internals.js";

/**
 * If the checkpoint is not saved by then, the checkpointer has failed. LangGraph itself reports that only when the run
 * ends.
 */
const ROOT_TIMEOUT_MS = 30_000;
/**
 * The wait is shorter among nested graphs. Some may save nothing, as under `checkpointer: false`, and a task cannot
 * tell which.
 */
const NESTED_TIMEOUT_MS = 3000;
const MAX_POLL_MS = 100;

/**
 * For each checkpointer, the nested graphs whose wait timed out. They are not waited for again until they save a
 * checkpoint.
 */
const graphsNeverSaved = new WeakMap<BaseCheckpointSaver, Set<string>>();

/** The checkpoints that the task's id rests on. A `task()` adds a namespace, but no checkpoint of its own. */
function distinctCheckpoints({ checkpoints }: CheckpointedTask): [namespace: string, id: string][] {
  const entries = Object.entries(checkpoints);
  return entries.filter(([, id], index) => entries.findIndex(([, other]) => other === id) === index);
}

function checkpointConfig(task: CheckpointedTask, namespace: string, id: string): LangGraphRunnableConfig {
  return { configurable: { thread_id: task.threadId, checkpoint_ns: namespace, checkpoint_id: id } };
}

/** Where the checkpointer keeps the task's own checkpoint. */
export function checkpointConfigFor(task: CheckpointedTask): LangGraphRunnableConfig {
  const [namespace = ""] = distinctCheckpoints(task).find(([, id]) => id === task.checkpointId) ?? [];
  return checkpointConfig(task, namespace, task.checkpointId);
}

async function isSavedWithin(
  checkpointer: BaseCheckpointSaver,
  config: LangGraphRunnableConfig,
  timeout: number,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const deadline = performance.now() + timeout;
  for (let delay = 1; ; delay = Math.min(2 * delay, MAX_POLL_MS)) {
    if ((await checkpointer.getTuple(config)) !== undefined) return true;
    if (performance.now() >= deadline) return false;
    await setTimeout(delay, undefined, { signal });
  }
}

/** Resolves once a crash can no longer change the task's id. `savedId` is a checkpoint that is known to be saved. */
export async function waitForCheckpoint(task: CheckpointedTask, signal?: AbortSignal, savedId?: string): Promise<void> {
  if (!task.savesEachStep) return;
  const { checkpointer } = task;
  const checkpoints = distinctCheckpoints(task);
  const skipped = graphsNeverSaved.get(checkpointer) ?? new Set();
  graphsNeverSaved.set(checkpointer, skipped);
  for (const [namespace, id] of checkpoints.filter(([, id]) => id !== savedId)) {
    const config = checkpointConfig(task, namespace, id);
    if (checkpoints.length === 1) {
      if (await isSavedWithin(checkpointer, config, ROOT_TIMEOUT_MS, signal)) return;
      throw new NoclobberError(
        "checkpoint_not_saved",
        `Nothing was written: the graph's checkpointer has not saved this step within ${ROOT_TIMEOUT_MS / 1000} seconds. Check the checkpointer, and resume the thread.`,
      );
    }
    // A namespace is a path of nodes, each with a task's id and perhaps a number. Without those, it names the graph.
    const graph = namespace.replace(/:[^|]*|\|\d+(?=\||$)/g, "");
    const timeout = skipped.has(graph) ? 0 : NESTED_TIMEOUT_MS;
    const isSaved = await isSavedWithin(checkpointer, config, timeout, signal);
    if (isSaved) skipped.delete(graph);
    else skipped.add(graph);
  }
}
