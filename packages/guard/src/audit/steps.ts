// What the clients' transcripts have in common. Each client's reader turns its records into these steps.
import type { ClientName } from "../clients/client.js";
import type { Agent, Call, Replacement } from "../events.js";

interface StepBase {
  readonly agent: Agent;
  /** When the step was over, in milliseconds since 1970. */
  readonly at: number;
}

/** A tool call that ran, or may have. A call that was refused is no step. */
export interface CallStep<C extends Call = Call> extends StepBase {
  readonly kind: "call";
  readonly call: C;
  readonly startedAt: number;
  /** The id is equal for a call and for the copies of it that forked and resumed sessions hold. */
  readonly id: string | undefined;
  /** Whether the transcript says that the call is a copy from another session. */
  readonly inherited?: boolean | undefined;
  /** Whether the call may not have done what it says: it has no result, or it is a command that failed. */
  readonly uncertain?: boolean | undefined;
  /** The file's text before a change, if the tool recorded it. It is `null` if there was no file. */
  readonly before?: string | null | undefined;
  /** Whether the tool recorded `before` with two spaces for each leading tab. */
  readonly tabsExpanded?: boolean | undefined;
  /** The file's text after a change, if the tool recorded it. A hook or the user may have changed the model's text. */
  readonly after?: string | undefined;
  /** Whether the guard merged a write with other work. */
  readonly merged?: boolean | undefined;
}

/** Text that reached the model in another way than by a read or a command: a prompt, a search, a notice. */
export interface ShownStep extends StepBase {
  readonly kind: "shown";
  readonly text: string;
}

/** Up to here, the model may have seen things that the transcript does not have. */
export interface GapStep extends StepBase {
  readonly kind: "gap";
  /** `history` is a conversation that began elsewhere, and `script` is one whose calls were not recorded. */
  readonly cause: "damage" | "history" | "script";
}

export type Step = CallStep | ShownStep | GapStep;

/** A replacement from a diff, which also says at which line it starts. */
export interface PositionedReplacement extends Replacement {
  readonly line?: number | undefined;
}

export interface Transcript {
  readonly client: ClientName;
  readonly path: string;
  /** The folder in which the session started. */
  readonly cwd: string;
  /** No step is earlier than this. */
  readonly startedAt: number;
  /** When the file was made. Of two transcripts with the same call, the older has the original. */
  readonly createdAt: number;
  readonly bytes: number;
  /** Reads the steps in order, and reports each stretch of bytes that it has read. */
  steps(onBytes: (bytes: number) => void): Iterable<Step>;
}

/** What a client's reader is asked to find. */
export interface TranscriptSearch {
  readonly env: NodeJS.ProcessEnv;
  /** The folder that is audited. */
  readonly folder: string;
  /** Whether a session that started in this folder can matter. */
  isWanted(cwd: string): boolean;
  /** Transcripts that were last written before this time are left out. */
  readonly writtenSince: number;
  /** Notes a file or a folder that may hold steps, but cannot be read. */
  skip(path: string, reason: unknown): void;
}
