// The tool calls that are timed, as Claude Code's payloads.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defaultParts, runHook } from "@noclobber/guard/internal";
import type { Repository } from "./repository.js";

const HOOK = fileURLToPath(import.meta.resolve("noclobber/dist/noclobber-hook.cjs"));
const EDITED_LINE = /^export const value50 = .*$/m;

export interface Call {
  readonly id: number;
  readonly tool: string;
  readonly input: object;
  readonly hasHookBefore: boolean;
  /** Does what the tool would, and returns its response. */
  perform(): object;
}

export type Phase = "before" | "after";

/** Runs the hook for one phase of a call. */
export type Send = (phase: Phase, response?: object) => unknown;

let lastId = 0;

function read(file: string): Call {
  const perform = (): object => {
    const content = readFileSync(file, "utf8");
    const lines = content.split("\n").length;
    return { type: "text", file: { content, startLine: 1, numLines: lines, totalLines: lines } };
  };
  return { id: ++lastId, tool: "Read", input: { file_path: file }, hasHookBefore: false, perform };
}

function edit(file: string): Call {
  const id = ++lastId;
  const originalFile = readFileSync(file, "utf8");
  const before = EDITED_LINE.exec(originalFile)?.[0];
  assert(before !== undefined, `${file} lacks the line that is edited.`);
  const after = `export const value50 = "edit ${id}";`;
  const perform = (): object => {
    writeFileSync(file, originalFile.replace(before, after));
    return { originalFile };
  };
  const input = { file_path: file, old_string: before, new_string: after };
  return { id, tool: "Edit", input, hasHookBefore: true, perform };
}

/** The guard cannot tell what this command writes, so both of its hooks ask git about the whole repository. */
function command(_file: string): Call {
  const perform = (): object => ({ stdout: "12 tests passed\n", stderr: "" });
  return { id: ++lastId, tool: "Bash", input: { command: "npm test" }, hasHookBefore: true, perform };
}

export const CALLS = { read, edit, command };

function toPayload({ root }: Repository, session: string, call: Call, phase: Phase, response?: object): string {
  return JSON.stringify({
    hook_event_name: phase === "before" ? "PreToolUse" : "PostToolUse",
    session_id: session,
    cwd: root,
    tool_use_id: `call-${call.id}`,
    tool_name: call.tool,
    tool_input: call.input,
    tool_response: response,
  });
}

/** A hook that gave up, or refused, would be fast for the wrong reason. */
function checkReply(printed: string): void {
  assert.doesNotMatch(printed, /did not check|refused/);
}

/** Runs the file that `install` gives the clients. */
export function sendToProcess(repository: Repository, store: string, session: string, call: Call): Send {
  const args = [HOOK, "claude", "--store", store];
  return (...event) =>
    checkReply(repository.run(process.execPath, args, toPayload(repository, session, call, ...event)));
}

export function sendInProcess(repository: Repository, store: string, session: string, call: Call): Send {
  return async (...event) =>
    checkReply(await runHook("claude", toPayload(repository, session, call, ...event), defaultParts(store)));
}
