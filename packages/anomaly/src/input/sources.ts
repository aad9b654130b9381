import { invalidOption } from "@noclobber/errors";
import { type InputLocation, NoclobberError } from "../errors.js";
import { MAX_TRACE_CHARS } from "../limits.js";
import { Framer } from "./framer.js";

const FIRST_NON_ASCII = 0x80;

/** One file of a trace. */
export interface TraceSource {
  /** How errors name it. */
  name?: string | undefined;
  /** Its text or UTF-8 bytes: a Node stream, or any other iterable. */
  chunks: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;
}

/** Options of a long read. */
export interface ReadOptions {
  signal?: AbortSignal | undefined;
  /** Called after each chunk, with the length of all the chunks so far. */
  onProgress?: ((progress: { bytes: number }) => void) | undefined;
}

/** Refuses a trace that is too large to analyse in one piece. */
export function checkTraceSize(bytes: number): void {
  if (bytes <= MAX_TRACE_CHARS) return;
  const advice = "Split it by time, or check it with a monitor (--follow).";
  throw new NoclobberError(
    "too_large",
    `The trace is larger than the limit of ${MAX_TRACE_CHARS / 2 ** 30} GiB. ${advice}`,
  );
}

interface ReadSourceOptions {
  /** Returns false if reading was stopped on purpose. A half-written last op is then no error. */
  isComplete?: () => boolean;
}

/** Turns one source's chunks into records. */
export class SourceReader {
  readonly framer: Framer;
  readonly #name: string | undefined;
  readonly #decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

  constructor(name: string | undefined, onRecord: (record: object, location: InputLocation) => void) {
    this.#name = name;
    this.framer = new Framer(name, onRecord);
  }

  async read(chunks: TraceSource["chunks"], onChunk?: (length: number) => void): Promise<void> {
    for await (const chunk of chunks) {
      if (typeof chunk !== "string" && !ArrayBuffer.isView(chunk))
        throw invalidOption("A chunk", "text or bytes", chunk);
      this.framer.write(typeof chunk === "string" ? chunk : this.#decode(chunk));
      onChunk?.(chunk.length);
    }
  }

  end(): void {
    this.framer.write(this.#decode());
    this.framer.end();
  }

  #decode(bytes?: Uint8Array): string {
    try {
      // A chunk that ends in ASCII splits no character, and is decoded ten times faster without `stream`.
      const maySplitCharacter = bytes !== undefined && (bytes.at(-1) ?? FIRST_NON_ASCII) >= FIRST_NON_ASCII;
      return this.#decoder.decode(bytes, { stream: maySplitCharacter });
    } catch {
      const problem = "is not UTF-8 text, or ends inside a character. Unpack it, or save it as UTF-8.";
      throw new NoclobberError("invalid_encoding", `${this.#name ?? "The trace"} ${problem}`);
    }
  }
}

/** Reads a source to its end, and passes on each op's record. */
export async function readSource(
  { name, chunks }: TraceSource,
  onRecord: (record: object, location: InputLocation) => void,
  { isComplete }: ReadSourceOptions,
): Promise<void> {
  const reader = new SourceReader(name, onRecord);
  await reader.read(chunks);
  if (isComplete?.() !== false) reader.end();
}
