// The parent's side: starts a worker thread or a child process behind one interface.
import { fork } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { checkWholeNumber, invalidOption } from "@noclobber/errors";
import { type Controls, createProblem, type Problem, problemFromThrown } from "../result.js";
import { MAX_TIMER_MS } from "../scheduler/event-loop.js";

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

export const CHILD_OPTION_NAMES = ["module", "data", "timeout", "execArgv", "signal"];

const DEFAULT_TIMEOUT_MS = 30_000;

interface ChildSettings {
  /** The URL of the module. */
  readonly module: string;
  readonly timeout: number;
  readonly execArgv: string[];
}

/** Validates the options, and fills in their defaults. */
export function checkChildOptions({
  module,
  timeout = DEFAULT_TIMEOUT_MS,
  execArgv = [],
}: ChildOptions): ChildSettings {
  if (typeof module !== "string" && !(module instanceof URL)) throw invalidOption("module", "a URL or a path", module);
  const url = module instanceof URL || module.startsWith("file:") ? module : pathToFileURL(resolve(module));
  return {
    module: String(url),
    timeout: checkWholeNumber("timeout", timeout, 1, MAX_TIMER_MS),
    execArgv: [...execArgv],
  };
}

/** A running thread or process. */
export interface Child {
  send(message: object): void;
  /** Resolves once the child has exited and its last message is delivered. The problem describes an early exit. */
  readonly ended: Promise<Problem & { wasKilled: boolean }>;
  /** Kills the child, and any process that it started. */
  stop(): Promise<unknown>;
}

export type StartChild = <Message>(entry: URL, execArgv: string[], onMessage: (message: Message) => void) => Child;

export const startThread: StartChild = (entry, execArgv, onMessage) => {
  const worker = new Worker(entry, { execArgv }).on("message", onMessage);
  let crash: Problem | undefined;
  worker.on("error", (error) => {
    crash = problemFromThrown(error);
  });
  const ended = new Promise<number>((done) => worker.on("exit", done)).then((code) => ({
    ...(crash ?? createProblem("threw", `It exited early, with code ${code}.`)),
    wasKilled: false,
  }));
  return { send: (message) => worker.postMessage(message), ended, stop: () => worker.terminate().then(() => ended) };
};

export const startProcess: StartChild = (entry, execArgv, onMessage) => {
  // A child that leads its own process group can be killed together with its children.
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
      // The process has already exited.
    }
  };
  child.once("exit", killGroup);
  const ended = once(child, "close").then(
    ([code, signal]) => ({
      ...createProblem("threw", `It exited early, with ${signal ?? `code ${code}`}.`),
      wasKilled: signal === "SIGKILL" || !hasGroup,
    }),
    (error) => ({ ...problemFromThrown(error), wasKilled: false }),
  );
  return {
    // The callback swallows the error of sending to a dead process, whose exit `ended` reports.
    send: (message) => void child.send(message, () => {}),
    ended,
    stop: () => {
      if (child.exitCode === null && child.signalCode === null) killGroup();
      return ended;
    },
  };
};
