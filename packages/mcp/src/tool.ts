import type { z } from "zod";
import type { Answer } from "./reply.js";
import type { Session } from "./session.js";

export interface Caller {
  readonly session: Session;
  /** Options for `transact`. */
  readonly commit: { agent: string | undefined; signal: AbortSignal; maxAttempts: number };
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  readonly title: string;
  readonly description: string;
  readonly kind: "reads" | "adds" | "deletes" | "changes";
  readonly input: Input;
  readonly output: z.ZodObject;
  run(args: z.infer<Input>, caller: Caller): Promise<Answer>;
}

/** Ties the type of `run`'s arguments to the schema. */
export function tool<Input extends z.ZodObject>(definition: Tool<Input>): Tool {
  return definition;
}
