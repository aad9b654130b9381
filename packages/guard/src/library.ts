// The guard for people who write their own file tools.
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { BOOLEAN, checkOptions, invalidOption, NON_EMPTY_STRING, wholeNumberBetween } from "@noclobber/errors";
import { splitLines } from "@noclobber/merge";
import { writeText } from "./disk.js";
import { NoclobberError, withFileError } from "./errors.js";
import type { Call, Decision } from "./events.js";
import { defaultParts, type GuardParts } from "./hooks/context.js";
import { handleEvent } from "./hooks/guard.js";
import { joinNotices } from "./hooks/messages.js";

export interface GuardOptions {
  /** Names one model's context. Give each agent that runs in parallel its own name, and keep it when one is resumed. */
  agent: string;
  /** The folder that relative paths start from. By default, the working folder. */
  cwd?: string | undefined;
  /** Whether a stale write is merged where that is clean. If `false`, it is refused. By default, `true`. */
  merge?: boolean | undefined;
  /** The folder of the guard's store. By default, the one that the coding agents' hooks use. */
  store?: string | undefined;
}

/** Which lines to read. They count from 1, and `last` is included. */
export interface LineRange {
  first?: number | undefined;
  last?: number | undefined;
}

export interface WriteResult {
  /** Whether someone else's work was merged in, so that the file is not just the text that was given. */
  readonly merged: boolean;
  /** What the model should be told, if anything. */
  readonly notice: string | null;
}

/** One agent's access to files. A refused call rejects with the code `conflict`, and a message that is meant for the model. */
export interface Guard {
  /** Reads a text file, and notes that the agent has seen these lines. Show the model all that it returns. */
  read(path: string, range?: LineRange): Promise<string>;
  /** Writes a whole file, unless that would destroy work which the agent has not seen. */
  write(path: string, text: string): Promise<WriteResult>;
  /** Deletes a file, on the same condition. */
  delete(path: string): Promise<void>;
  /** Guards a shell command. `execute` runs it in `cwd`, and returns the output that the model will see. */
  run(command: string, execute: () => string | Promise<string>): Promise<{ output: string; notice: string | null }>;
  /** Says that the agent has stopped working. */
  close(): Promise<void>;
}

/** Gives an agent's file tools the guard's rule. */
export function openGuard(options: GuardOptions): Guard {
  checkOptions("openGuard", options, {
    agent: NON_EMPTY_STRING,
    cwd: NON_EMPTY_STRING,
    merge: BOOLEAN,
    store: NON_EMPTY_STRING,
  });
  if (options.agent === undefined) throw invalidOption("agent", NON_EMPTY_STRING.expected, undefined);
  const parts = { ...defaultParts(options.store && resolve(options.store)), merge: options.merge ?? true };
  return createGuard(options.agent, resolve(options.cwd ?? ""), parts);
}

function createGuard(name: string, cwd: string, parts: GuardParts): Guard {
  const agent = { client: "library", session: name };
  let isClosed = false;

  function checkCall(name: string, value: string): void {
    if (isClosed) throw new NoclobberError("closed", "This guard is closed. Open another.");
    if (typeof value !== "string" || value === "") throw invalidOption(name, NON_EMPTY_STRING.expected, value);
  }

  /** Runs an action between the two hooks. The action returns the call as it turned out. */
  async function runGuarded(call: Call, action: (decision: Decision) => Promise<Call>): Promise<WriteResult> {
    const event = { agent, cwd, id: randomUUID() };
    const before = await handleEvent({ ...event, kind: "before", call }, parts);
    if (before.refusal !== undefined) throw new NoclobberError("conflict", before.refusal);
    const finishedCall = await action(before).catch(async (error: unknown) => {
      await handleEvent(
        { ...event, kind: "after", call: call.kind === "change" ? { ...call, failed: true } : call },
        parts,
      );
      throw error;
    });
    const after = await handleEvent({ ...event, kind: "after", call: finishedCall }, parts);
    return {
      merged: before.merged !== undefined,
      notice: joinNotices([...new Set([before.notice, after.notice])]) ?? null,
    };
  }

  return {
    async read(name, range = {}) {
      checkCall("path", name);
      checkOptions("read", range, {
        first: wholeNumberBetween(1, Number.MAX_SAFE_INTEGER),
        last: wholeNumberBetween(1, Number.POSITIVE_INFINITY),
      });
      const path = resolve(cwd, name);
      const wholeText = withFileError("read", path, () => readFileSync(path, "utf8"));
      const firstLine = range.first ?? 1;
      const text = splitLines(wholeText)
        .slice(firstLine - 1, range.last)
        .join("");
      const call = { kind: "read", path, shown: { text, firstLine, whole: text === wholeText } } as const;
      await handleEvent({ kind: "after", agent, cwd, id: "", call }, parts);
      return text;
    },
    async write(name, text) {
      checkCall("path", name);
      if (typeof text !== "string") throw invalidOption("text", "text", text);
      const path = resolve(cwd, name);
      const call: Call = { kind: "change", changes: [{ kind: "write", path, text }], rewritable: true };
      return runGuarded(call, async ({ merged }) => {
        withFileError("write", path, () => writeText(path, merged ?? text));
        return call;
      });
    },
    async delete(name) {
      checkCall("path", name);
      const path = resolve(cwd, name);
      const call: Call = { kind: "change", changes: [{ kind: "delete", path }] };
      await runGuarded(call, async () => {
        withFileError("write", path, () => rmSync(path, { force: true }));
        return call;
      });
    },
    async run(command, execute) {
      checkCall("command", command);
      if (typeof execute !== "function") throw invalidOption("execute", "a function", execute);
      let output = "";
      const { notice } = await runGuarded({ kind: "command", command, cwd }, async () => {
        output = String((await execute()) ?? "");
        return { kind: "command", command, cwd, output };
      });
      return { output, notice };
    },
    async close() {
      isClosed = true;
      await handleEvent({ kind: "end", agent, cwd }, parts);
    },
  };
}
