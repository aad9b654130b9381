import { fork } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { checkWholeNumber, invalidOption } from "@noclobber/errors";
import { MAX_DELAY } from "../limits.js";
import { type Controls, type Problem, problem, problemOf } from "../result.js";

/** What every run of real threads or processes takes. */
export interface ChildOptions extends Pick<Controls, "signal"> {
  /** The module that each thread or process imports: a URL, or a path. */
  module: URL | string;
  /** Given to each of them, as a structured clone. Threads share any SharedArrayBuffer in it. */
  data?: unknown;
  /** The milliseconds after which a run has hung. Default 30,000. */
  timeout?: number | undefined;
  /** Node's flags for them, such as a TypeScript loader. Default none. */
  execArgv?: readonly string[] | undefined;
}

export const CHILD_OPTIONS = ["module", "data", "timeout", "execArgv", "signal"];

export function settingsOf({ module, timeout = 30_000, execArgv = [] }: ChildOptions): {
  module: string;
  timeout: number;
  execArgv: string[];
} {
  if (typeof module !== "string" && !(module instanceof URL)) throw invalidOption("module", "a URL or a path", module);
  const url = module instanceof URL || module.startsWith("file:") ? module : pathToFileURL(resolve(module));
  return { module: String(url), timeout: checkWholeNumber("timeout", timeout, 1, MAX_DELAY), execArgv: [...execArgv] };
}

/** A running thread or process. */
export interface Child {
  send(message: object): void;
  /** Resolves once it is gone and its last message is delivered, with how it ended. */
  readonly ended: Promise<Problem & { wasKilled: boolean }>;
  /** Ends it, and whatever it started. */
  stop(): Promise<unknown>;
}

export type StartChild = <Message>(entry: URL, execArgv: string[], onMessage: (message: Message) => void) => Child;

export const startThread: StartChild = (entry, execArgv, onMessage) => {
  const worker = new Worker(entry, { execArgv }).on("message", onMessage);
  let crash: Problem | undefined;
  worker.on("error", (error) => {
    crash = problemOf(error);
  });
  const ended = new Promise<number>((done) => worker.on("exit", done)).then((code) => ({
    ...(crash ?? problem("threw", `It exited early, with code ${code}.`)),
    wasKilled: false,
  }));
  return { send: (message) => worker.postMessage(message), ended, stop: () => worker.terminate().then(() => ended) };
};

export const startProcess: StartChild = (entry, execArgv, onMessage) => {
  // As the leader of a group, it can be killed along with its own children.
  const hasGroup = process.platform !== "win32";
  const child = fork(entry, {
    execArgv,
    serialization: "advanced",
    detached: hasGroup,
    stdio: ["ignore", 2, 2, "ipc"],
  });
  child.on("message", onMessage as (message: unknown) => void);
  const killGroup = (): void => {
    if (child.pid === undefined) return;
    try {
      process.kill(hasGroup ? -child.pid : child.pid, "SIGKILL");
    } catch {
      // It has gone already.
    }
  };
  child.once("exit", killGroup);
  const ended = once(child, "close").then(
    ([code, signal]) => ({
      ...problem("threw", `It exited early, with ${signal ?? `code ${code}`}.`),
      wasKilled: signal === "SIGKILL" || !hasGroup,
    }),
    (error) => ({ ...problemOf(error), wasKilled: false }),
  );
  return {
    // A message to a process that has died is no further news.
    send: (message) => void child.send(message, () => {}),
    ended,
    stop: () => {
      if (child.exitCode === null && child.signalCode === null) killGroup();
      return ended;
    },
  };
};
