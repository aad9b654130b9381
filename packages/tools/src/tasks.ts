// The tools for queues of tasks. They do not depend on what the session has read, since a claim's token protects them.

import type { Queue, Task } from "@noclobber/memory";
import { NoclobberError } from "@noclobber/memory/internal";
import { truncate } from "@noclobber/text";
import { z } from "zod";
import { fitsAlone, nextPageNotice, remainingLimit, takeWhileFits, truncateToFit } from "./reply.js";
import { type CallContext, defineTool } from "./tool.js";

/** The lease is long because a model cannot renew its claim while it thinks, or while another of its tools runs. */
const LEASE_MS = 15 * 60_000;
const PAGE_SIZE = 50;
const PREVIEW_CHARS = 200;
const TRUNCATED_NOTICE =
  "The task is too long for one reply, so this is only its start. memory_get gives all of it, under queues/.";
const QUEUE = z.string().min(1).optional().describe("Default tasks");

function openQueue({ session, root }: CallContext, name = "tasks"): Queue {
  return session.memory.queue(root + name, { agent: session.agent, lease: LEASE_MS });
}

function stringify(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function summarizeTask(
  { id, state, agent, attempts, input, result, error }: Task,
  length: number,
): Record<string, unknown> {
  const preview = (value: unknown): string | undefined =>
    value === undefined || value === null ? undefined : truncate(stringify(value), length);
  return { id, state, agent, attempts, task: preview(input), result: preview(result), error: preview(error) };
}

export const tasks_add = defineTool({
  title: "Add a task",
  description: "Add a task for any agent to claim.",
  kind: "adds",
  input: z.strictObject({
    task: z.string().min(1),
    id: z.string().min(1).optional().describe("Makes a retry safe"),
    queue: QUEUE,
  }),
  output: z.object({ id: z.string(), added: z.boolean() }),
  async run({ task, id, queue }, context) {
    return { structured: await openQueue(context, queue).add(task, { id }) };
  },
});

export const tasks_claim = defineTool({
  title: "Claim a task",
  description: "Take the next task, which no other agent then gets for 15 minutes. End with tasks_report.",
  kind: "adds",
  input: z.strictObject({ queue: QUEUE }),
  output: z.object({
    id: z.string().nullable(),
    token: z.number().optional(),
    task: z.unknown().optional(),
    expires_at: z.string().optional(),
  }),
  async run({ queue }, context) {
    const claim = await openQueue(context, queue).claim();
    if (claim === null) return { structured: { id: null }, notices: ["No task is waiting now."] };
    const { id, token, input, expires_at } = claim;
    const limit = remainingLimit(context.limit, [id, TRUNCATED_NOTICE]);
    if (!limit.isForModel || fitsAlone(input, limit)) return { structured: { id, token, expires_at, task: input } };
    return {
      structured: { id, token, expires_at, task: truncateToFit(stringify(input), limit) },
      notices: [TRUNCATED_NOTICE],
    };
  },
});

export const tasks_report = defineTool({
  title: "Report on a task",
  description: "Say that a task you claimed is done or has failed, or that you are still working and keep the claim.",
  kind: "adds",
  input: z.strictObject({
    id: z.string().min(1),
    token: z.number().int(),
    status: z.enum(["done", "failed", "working"]),
    result: z.string().optional().describe("Or why it failed"),
    queue: QUEUE,
  }),
  output: z.object({ state: z.string(), expires_at: z.string().optional() }),
  async run({ id, token, status, result, queue: name }, context) {
    const queue = openQueue(context, name);
    const claim = { id, token };
    if (status === "failed") return { structured: await queue.fail(claim, result ?? "No reason was given.") };
    if (status === "done") {
      await queue.finish(claim, result);
      return { structured: { state: "done" } };
    }
    const notices = result === undefined ? [] : ["The result was not kept. Give it when the task is done."];
    return { structured: { state: "claimed", ...(await queue.renew(claim)) }, notices };
  },
});

export const tasks_list = defineTool({
  title: "List tasks",
  description: "List tasks with their states and the start of their results, oldest first.",
  kind: "reads",
  input: z.strictObject({
    id: z.string().min(1).optional().describe("Only this task, in full"),
    queue: QUEUE,
    cursor: z.string().optional(),
  }),
  output: z.object({ tasks: z.array(z.unknown()), next_cursor: z.string().nullable() }),
  async run({ id, queue: name, cursor }, context) {
    const queue = openQueue(context, name);
    if (id !== undefined) {
      const task = await queue.get(id);
      if (task === undefined) throw new NoclobberError("not_found", "There is no task with that id in this queue.");
      // A task has three texts, each appears twice in a reply, and a character can take several bytes.
      return { structured: { tasks: [summarizeTask(task, Math.floor(context.limit.bytes / 8))], next_cursor: null } };
    }
    // The queue gives a cursor only for the end of a page, so a page that does not fit is fetched again, shorter.
    let limit = PAGE_SIZE;
    for (;;) {
      const { tasks, next_cursor } = await queue.list({ limit, cursor: cursor || undefined });
      const shown = takeWhileFits(
        tasks.map((task) => summarizeTask(task, PREVIEW_CHARS)),
        context.limit,
      );
      if (shown.length === tasks.length)
        return { structured: { tasks: shown, next_cursor }, notices: nextPageNotice(next_cursor) };
      limit = shown.length;
    }
  },
});
