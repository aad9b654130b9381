// What a tool is, apart from any framework or protocol.
import type { Change, Item } from "@noclobber/memory";
import type { SessionReadSet, SessionRunner } from "@noclobber/memory/internal";
import type { z } from "zod";
import type { ReplyLimit, ToolReply } from "./reply.js";

/** Keys that other tools own, such as those of the MCP server's graph. */
export interface ReservedKeys {
  /**
   * The reserved keys start with this name and a slash, after the root. They cannot be changed, and a model's listings
   * skip them.
   */
  readonly folder: string;
  /** The rest of the error message for an attempt to change one. It follows the quoted key. */
  readonly refusal: string;
  /** The notice in a listing that skipped them. */
  readonly notice: string;
}

/** What a tool is given for one call, apart from its arguments. */
export interface CallContext {
  readonly session: SessionRunner;
  /** What the session had read when the call arrived. It is given if the call may have waited in a queue since then. */
  readonly readSetAtArrival?: SessionReadSet | undefined;
  readonly limit: ReplyLimit;
  readonly signal: AbortSignal | undefined;
  /** The prefix of every stored key, which is hidden from the model. It may be empty. */
  readonly root: string;
  readonly reserved?: ReservedKeys | undefined;
  /** Called for each stored key that a reply shows, so that an adapter can keep a read set of its own. */
  onShown?(stored: Item | Change, isWhole: boolean): void;
  /** Finds the stored key whose history a name stands for. Default: the key of that name. */
  findHistoryKey?(name: string): Promise<{ key: string; notices: string[] }>;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject, Context = CallContext> {
  readonly title: string;
  readonly description: string;
  readonly kind: "reads" | "adds" | "deletes" | "changes";
  readonly input: Input;
  readonly output: z.ZodObject;
  /**
   * A tool that uses the session must start its step before its first `await`, so that calls run in the order of their
   * arrival.
   */
  run(args: z.infer<Input>, context: Context): Promise<ToolReply>;
}

/** Returns the definition. It is there so that TypeScript infers the type of `run`'s arguments from the schema. */
export function defineTool<Input extends z.ZodObject>(definition: Tool<Input>): Tool {
  return definition;
}

/**
 * Defines a tool that only reads. It runs as a step, so what it shows does not count as read for the other calls of the
 * same turn.
 */
export function defineReadingTool<Input extends z.ZodObject>(definition: Omit<Tool<Input>, "kind">): Tool {
  return defineTool({
    ...definition,
    kind: "reads",
    run: (args, context) => context.session.step(() => definition.run(args, context), { signal: context.signal }),
  });
}

/** Removes the root from a stored key, which gives the key as the model knows it. */
export function stripRoot({ root }: CallContext, key: string): string {
  return key.startsWith(root) ? key.slice(root.length) : key;
}
