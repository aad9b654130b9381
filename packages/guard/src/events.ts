// What the agent clients have in common. A client's file turns its hooks and its transcripts into these events.

/** One model's context. A subagent is an agent of its own, since it has not seen what its parent has. */
export interface Agent {
  /** `claude`, `codex`, `gemini` or `opencode`; `library` for an agent that uses `openGuard`. */
  readonly client: string;
  readonly session: string;
  readonly subagent?: string | undefined;
}

/** One replacement in an edit. An empty `before` adds `after` at the end of the file. */
export interface Replacement {
  readonly before: string;
  readonly after: string;
  readonly everywhere?: boolean | undefined;
}

/** What a file tool does to one file. Paths are absolute. */
export type FileChange =
  | { readonly kind: "write"; readonly path: string; readonly text: string }
  | { readonly kind: "edit"; readonly path: string; readonly replacements: readonly Replacement[] }
  | { readonly kind: "delete"; readonly path: string }
  | { readonly kind: "move"; readonly path: string; readonly to: string };

/** What a model was shown of a file. */
export interface ShownContent {
  /** The lines, with no line numbers. It is absent if the tool showed the whole file in another form, such as a picture. */
  readonly text?: string | undefined;
  /** Whether `text` is the entire file. */
  readonly whole?: boolean | undefined;
  /** The number of the first line shown, from 1, if it is known. */
  readonly firstLine?: number | undefined;
}

export interface ReadCall {
  readonly kind: "read";
  readonly path: string;
  readonly shown: ShownContent;
}

export interface ChangeCall {
  readonly kind: "change";
  readonly changes: readonly FileChange[];
  /** Whether the client can run the call with a merged text in place of the model's. */
  readonly rewritable?: boolean | undefined;
  /** Whether the tool reported an error. It is known only after the call. */
  readonly failed?: boolean | undefined;
  /** The text that the tool says it replaced. It is known only after the call. */
  readonly replaced?: string | undefined;
}

export interface CommandCall {
  readonly kind: "command";
  readonly command: string;
  /** The folder in which the command starts. */
  readonly cwd: string;
  /** Whether the client leaves the command running after the call. */
  readonly background?: boolean | undefined;
  /** The output that the model was shown. It is known only after the call. */
  readonly output?: string | undefined;
}

export type Call = ReadCall | ChangeCall | CommandCall;

interface EventBase {
  readonly agent: Agent;
  /** The agent's working folder. Messages name files relative to it. */
  readonly cwd: string;
}

/** A tool call that is about to run, or has run. Both events of one call have the same `id`. */
export interface CallEvent<C extends Call = Call> extends EventBase {
  readonly kind: "before" | "after";
  readonly id: string;
  readonly call: C;
}

/** The client itself rejected these changes as stale, without asking the guard or naming the files. */
export interface RejectedEvent extends EventBase {
  readonly kind: "rejected";
  readonly changes: readonly FileChange[];
}

/** The agent has stopped working. It may be resumed later. */
export interface EndEvent extends EventBase {
  readonly kind: "end";
}

export type GuardEvent = CallEvent | RejectedEvent | EndEvent;

/** The guard's answer to an event. An empty one lets the call pass in silence. */
export interface Decision {
  /** Do not run the call, and give the model this reason. */
  readonly refusal?: string | undefined;
  /** Run the write with this text in place of the model's. */
  readonly merged?: string | undefined;
  /** Tell the model this. */
  readonly notice?: string | undefined;
}

/** A string that is equal for two agents only if they are the same. */
export function agentKey({ client, session, subagent }: Agent): string {
  return JSON.stringify([client, session, subagent ?? ""]);
}

export function isSameAgent(left: Agent, right: Agent): boolean {
  return agentKey(left) === agentKey(right);
}
