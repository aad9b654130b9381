// A node's result, as it is stored with its commit. This is a stored format.
import { type BaseCheckpointSaver, Command, type CommandParams, isCommand } from "@langchain/langgraph";
import { canonicalHash, NoclobberError } from "@noclobber/memory/internal";

type Serializer = BaseCheckpointSaver["serde"];

const VERSION = 1;

/** How a node ended: with a value, or by throwing a command to its parent graph, which is no failure. */
export interface NodeOutcome {
  readonly value: unknown;
  readonly isThrown: boolean;
}

/** What a replay needs to know of the call that committed. */
export interface CallRecord {
  /** Tells the call from the others of its task. */
  readonly fingerprint: string;
  /** The position of the last answer that it used, or -1. */
  readonly last_answer: number;
  /** How many numbers it took for its `task()` calls. */
  readonly tasks: number;
}

/** The serializer's type, its bytes, and the record of the call. Results that release 0.1.0 stored have no record. */
export type StoredResult = [type: string, base64: string, call?: CallRecord & { version: number }];

/**
 * A key that stands for a thread, and is never written. Every commit that stores a result reads it. A purge erases the
 * results of the ops that read a key, so purging this key erases the thread's results.
 */
export function threadMarkerKey(threadId: string | number): string {
  return `langgraph/threads/${canonicalHash(String(threadId))}`;
}

export function checkVersion(version: number, newestKnown: number, what: string): void {
  if (version <= newestKnown) return;
  throw new NoclobberError(
    "unsupported_version",
    `${what} has version ${version}, and this release reads up to ${newestKnown}. Upgrade noclobber.`,
  );
}

/** A node's result as plain data, with exactly one of these fields. */
interface PlainResult {
  readonly list?: PlainResult[];
  readonly command?: unknown;
  readonly value?: unknown;
}

/** A command is taken apart here, since its own JSON leaves out its graph. */
function toPlainResult(value: unknown): PlainResult {
  if (Array.isArray(value)) return { list: value.map(toPlainResult) };
  if (!isCommand(value)) return { value };
  return { command: { graph: value.graph, update: value.update, resume: value.resume, goto: value.goto } };
}

function fromPlainResult({ list, command, value }: PlainResult): unknown {
  if (list !== undefined) return list.map(fromPlainResult);
  return command === undefined ? value : new Command(command as CommandParams);
}

/** Encodes an outcome with the checkpointer's own serializer, so that it keeps whatever a checkpoint would keep. */
export async function encodeResult(serde: Serializer, outcome: NodeOutcome, call: CallRecord): Promise<StoredResult> {
  const [type, bytes] = await serde.dumpsTyped({ value: toPlainResult(outcome.value), isThrown: outcome.isThrown });
  return [type, Buffer.from(bytes).toString("base64"), { version: VERSION, ...call }];
}

export async function decodeResult(serde: Serializer, [type, base64, call]: StoredResult): Promise<NodeOutcome> {
  checkVersion(call?.version ?? 0, VERSION, "This task's stored result");
  const { value, isThrown } = await serde.loadsTyped(type, Buffer.from(base64, "base64"));
  return { value: fromPlainResult(value), isThrown };
}
