import type { SessionReadSet, SessionRunner } from "@noclobber/memory/internal";
import type { ReplyLimit, Tool as SharedTool } from "@noclobber/tools/internal";
import type { z } from "zod";
import type { Session } from "./session.js";

/** What a tool is given for one call, apart from its arguments. */
export interface CallContext {
  readonly session: Session;
  /** Tracks the keys and searches that the client has read, and checks its `memory_commit` against them. */
  readonly runner: SessionRunner;
  /** What `runner` had read when the call arrived. A model cannot have acted on any read that ended later. */
  readonly readSetAtArrival: SessionReadSet;
  readonly limit: ReplyLimit;
  /** The store's version when the call began. Whatever the call reads is at least that new. */
  readonly startVersion: number;
  readonly transactOptions: { agent: string | undefined; signal: AbortSignal; maxAttempts: number };
}

export type Tool<Input extends z.ZodObject = z.ZodObject> = SharedTool<Input, CallContext>;

/** Returns the definition. It is there so that TypeScript infers the type of `run`'s arguments from the schema. */
export function defineTool<Input extends z.ZodObject>(definition: Tool<Input>): Tool {
  return definition;
}
