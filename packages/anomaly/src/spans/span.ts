import type { InputLocation } from "../errors.js";

/** The conventions by which a span can describe a tool call. */
export type Dialect = "gen_ai" | "ai_sdk" | "openinference" | "langfuse";

/** What a span says about the tool call that it records. */
export interface ToolDetails {
  readonly dialect: Dialect;
  readonly tool: string;
  /** The id that the model gave the call, if it was recorded. */
  readonly callId: string | undefined;
  /** The arguments as they were recorded: usually JSON text, sometimes an object, and undefined if left out. */
  readonly input: unknown;
  readonly hasFailed: boolean;
  /** The LangGraph node that made the call, if any. */
  readonly graphNode: string | undefined;
}

/** An OpenTelemetry span or a Langfuse observation. Times are nanoseconds since 1970. */
export interface Span {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentId: string | undefined;
  readonly name: string;
  readonly start: bigint | undefined;
  /** Undefined if the span had not ended when it was exported. */
  readonly end: bigint | undefined;
  /** Set only if the span is one run of an agent. */
  readonly agentName: string | undefined;
  /** Set only if the span is a tool call. */
  readonly call: ToolDetails | undefined;
}

/** One run of an agent. Parallel copies share a name, so they are told apart by identity. */
export interface Agent {
  readonly name: string;
  readonly start: bigint | undefined;
  /** `trace`: no agent span was above its calls. `missing_parent`: a span above them is not in the input. */
  readonly foundBy: "span" | "trace" | "missing_parent";
}

/** The keys that one tool call reads and writes. */
export interface Access {
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

/** Why a mapped call gave no key. */
export type KeyProblem = "not_recorded" | "cut_off" | "missing";

/** What is kept of a tool call once its span has been read. Its arguments, which can be large, are not. */
export interface Call extends Omit<ToolDetails, "input"> {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentId: string | undefined;
  readonly start: bigint;
  readonly end: bigint;
  readonly location: InputLocation;
  /** Undefined if the tool is not mapped. */
  readonly access: Access | KeyProblem | undefined;
}

/** Normalizes a value from a fixed list, such as a span's kind: upper case, with no spaces around it. */
export function toKeyword(value: unknown): string | undefined {
  return nonEmptyString(value)?.trim().toUpperCase();
}

/** Returns the value if it is a non-empty string, or else undefined. */
export function nonEmptyString(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}
