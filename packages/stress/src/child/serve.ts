// The side of a worker thread or child process that talks to its parent.
import { on } from "node:events";
import { parentPort } from "node:worker_threads";
import { NoclobberError } from "../errors.js";
import { type Problem, problemFromThrown } from "../result.js";
import { dieWithParent } from "./orphan.js";

/** The last message of a thread or process. */
export type FinalMessage = { type: "done"; value: unknown } | { type: "failed"; problem: Problem };

const incomingMessages = on((parentPort ?? process) as NodeJS.EventEmitter, "message");

export function send(message: object): void {
  if (parentPort !== null) parentPort.postMessage(message);
  else process.send?.(message);
}

export async function receive<Message>(): Promise<Message> {
  return (await incomingMessages.next()).value[0];
}

export async function importFunction(module: string, name: string): Promise<(context: object) => unknown> {
  const exported = (await import(module))[name];
  if (typeof exported === "function") return exported;
  throw new NoclobberError("invalid_scenario", `${module} does not export a function as ${JSON.stringify(name)}.`);
}

/** Receives a job from the parent, runs `work` on it, and reports how that ended. The parent then stops the child. */
export async function serve<Job extends { parent: number }>(work: (job: Job) => Promise<unknown>): Promise<void> {
  const reportFailure = (error: unknown): void =>
    send({ type: "failed", problem: problemFromThrown(error) } satisfies FinalMessage);
  process.on("uncaughtException", reportFailure);
  try {
    const job = await receive<Job>();
    if (parentPort === null) dieWithParent(job.parent);
    send({ type: "done", value: await work(job) } satisfies FinalMessage);
  } catch (error) {
    reportFailure(error);
  }
}
