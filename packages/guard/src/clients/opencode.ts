// opencode's hook protocol. Our plugin sends each hook's name and arguments as `{ hook, input, output, directory }`,
// and applies the decision.
import { resolve } from "node:path";
import type { Call, FileChange, GuardEvent, ShownContent } from "../events.js";
import { parsePatch } from "../patch.js";
import { asFields, type Client, type Fields, optionalNumber, optionalText, requiredText } from "./client.js";

/** The call for a tool's name and arguments. `result` has `output` and `metadata`, once it has run. */
export function parseOpencodeCall(tool: unknown, args: Fields, result: Fields, cwd: string): Call | undefined {
  const path = (): string => resolve(cwd, requiredText(args, "filePath"));
  switch (tool) {
    case "read":
      return { kind: "read", path: path(), shown: parseShownText(result) };
    case "write":
      return {
        kind: "change",
        changes: [{ kind: "write", path: path(), text: requiredText(args, "content") }],
        rewritable: true,
      };
    case "edit":
      return { kind: "change", changes: [parseEdit(path(), args)] };
    case "apply_patch":
      return { kind: "change", changes: parsePatch(requiredText(args, "patchText"), cwd) };
    case "bash": {
      const folder = resolve(cwd, optionalText(args.workdir) ?? "");
      return {
        kind: "command",
        command: requiredText(args, "command"),
        cwd: folder,
        output: optionalText(result.output),
      };
    }
    default:
      return undefined;
  }
}

function parseEdit(path: string, args: Fields): FileChange {
  const before = requiredText(args, "oldString");
  const after = requiredText(args, "newString");
  // With nothing to replace, the tool writes the whole file.
  if (before === "") return { kind: "write", path, text: after };
  return { kind: "edit", path, replacements: [{ before, after, everywhere: args.replaceAll === true }] };
}

function parseShownText(result: Fields): ShownContent {
  const output = optionalText(result.output) ?? "";
  if (!output.includes("<content>")) return result.attachments === undefined ? { text: "" } : {};
  const lines = [...output.matchAll(/^(\d+): ?([^\n]*)/gm)];
  const firstLine = optionalNumber(Number(lines[0]?.[1] ?? 1));
  const text = lines.map(([, , line]) => `${line}\n`).join("");
  const isCut = /\(line truncated to \d+ chars\)/.test(text);
  return { text, firstLine, whole: firstLine === 1 && !isCut && /^\(End of file - total \d+ lines?\)$/m.test(output) };
}

function parseEvent(payload: Fields): GuardEvent | undefined {
  const hook = requiredText(payload, "hook");
  const cwd = requiredText(payload, "directory");
  const input = asFields(payload.input);
  const output = asFields(payload.output);
  if (hook === "event") {
    const { type, properties } = asFields(input.event);
    if (type !== "session.idle") return undefined;
    return {
      kind: "end",
      agent: { client: "opencode", session: requiredText(asFields(properties), "sessionID") },
      cwd,
    };
  }
  if (hook !== "tool.execute.before" && hook !== "tool.execute.after") return undefined;
  const kind = hook === "tool.execute.before" ? "before" : "after";
  const call = parseOpencodeCall(input.tool, asFields(kind === "before" ? output.args : input.args), output, cwd);
  const agent = { client: "opencode", session: requiredText(input, "sessionID") };
  return call && { kind, agent, cwd, id: optionalText(input.callID) ?? "", call };
}

export const opencode: Client = { parseEvent, formatReply: (_payload, decision) => decision };
