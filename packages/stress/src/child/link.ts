import { on } from "node:events";
import { parentPort } from "node:worker_threads";
import { NoclobberError } from "../errors.js";
import { type Problem, problemOf } from "../result.js";
import { dieWithParent } from "./orphan.js";

/** A thread's or a process's last message. */
export type Ending = { type: "done"; value: unknown } | { type: "failed"; problem: Problem };

const inbox = on((parentPort ?? process) as NodeJS.EventEmitter, "message");

export function send(message: object): void {
  if (parentPort !== null) parentPort.postMessage(message);
  else process.send?.(message);
}

export async function receive<Message>(): Promise<Message> {
  return (await inbox.next()).value[0];
}

export async function importFunction(module: string, name: string): Promise<(context: object) => unknown> {
  const exported = (await import(module))[name];
  if (typeof exported === "function") return exported;
  throw new NoclobberError("invalid_scenario", `${module} does not export a function as ${JSON.stringify(name)}.`);
}

/** Does a child's job, and reports how it ended. The parent then stops the child. */
export async function serve<Job extends { parent: number }>(work: (job: Job) => Promise<unknown>): Promise<void> {
  const fail = (error: unknown): void => send({ type: "failed", problem: problemOf(error) } satisfies Ending);
  process.on("uncaughtException", fail);
  try {
    const job = await receive<Job>();
    if (parentPort === null) dieWithParent(job.parent);
    send({ type: "done", value: await work(job) } satisfies Ending);
  } catch (error) {
    fail(error);
  }
}
