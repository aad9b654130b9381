// Calls in both directions over one stream. A call or its answer can carry a file's bytes: the first piece goes with
// it, and the receiver asks for each further piece, so neither side holds more than a piece or two of a large file.
import { errorCode, errorMessage, isRecord } from "@noclobber/errors";
import { NoclobberError } from "../../errors.js";
import type { Bytes } from "../../side.js";
import { encodeFrame, FrameReader } from "./frames.js";

/** One round trip moves this much of a file. */
const PIECE_BYTES = 4 * 2 ** 20;

/** A value, and the bytes that come with it. */
export interface Payload {
  readonly value?: unknown;
  readonly bytes?: Bytes | undefined;
}

export type Handler = (method: string, payload: Required<Payload> & { bytes: Bytes }) => Promise<Payload>;

/** An error as it crosses the connection. It has the fields that `toUserError` reads. */
export interface SerializedError {
  readonly name: string;
  readonly message: string;
  readonly code?: string | undefined;
  readonly syscall?: string | undefined;
}

/** The JSON of a frame. Its field names are part of the protocol. */
interface Message {
  readonly id: number;
  /** A call has `method`, a request for more bytes has `pieceOf`, and a reply has neither. */
  readonly method?: string;
  /** The id of the stream whose next piece is wanted. With the value "enough", the stream is closed instead. */
  readonly pieceOf?: number;
  readonly value?: unknown;
  readonly error?: SerializedError;
  /** If more bytes follow this frame's, the id of the stream that has them. */
  readonly rest?: number | undefined;
}

interface Received {
  readonly message: Message;
  readonly piece: Buffer;
}

export function serializeError(error: unknown): SerializedError {
  const name = error instanceof Error ? error.name : "Error";
  const syscall = isRecord(error) && typeof error.syscall === "string" ? error.syscall : undefined;
  return { name, message: errorMessage(error), code: errorCode(error) || undefined, syscall };
}

/** Rebuilds an error of the other machine. Its message starts with `host`, since the paths in it are that machine's. */
export function deserializeError({ name, message, code, syscall }: SerializedError, host: string): Error {
  const messageWithHost = `On ${host}: ${message}`;
  if (name === "NoclobberError") return new NoclobberError(code as NoclobberError["code"], messageWithHost);
  if (syscall !== undefined || code?.startsWith("SQLITE_"))
    return Object.assign(new Error(messageWithHost), { code, syscall });
  return new NoclobberError("remote_error", messageWithHost);
}

export class Channel {
  readonly #send: (frame: Buffer) => void;
  readonly #handle: Handler;
  readonly #peer: string;
  readonly #reader = new FrameReader();
  readonly #pendingRequests = new Map<number, { resolve(reply: Received): void; reject(error: unknown): void }>();
  /** The streams of bytes that the other side has not finished fetching, by id. */
  readonly #outgoingStreams = new Map<number, AsyncIterator<Uint8Array>>();
  #lastId = 0;
  #failure: Error | undefined;

  constructor(peer: string, send: (frame: Buffer) => void, handle: Handler) {
    this.#peer = peer;
    this.#send = send;
    this.#handle = handle;
  }

  /** Throws if the stream is garbled. */
  receive(chunk: Buffer): void {
    for (const frame of this.#reader.push(chunk)) {
      const received = { message: frame.message as Message, piece: frame.bytes };
      const { id, method, pieceOf, error } = received.message;
      if (method !== undefined || pieceOf !== undefined) void this.#respond(received);
      else if (error !== undefined) this.#pendingRequests.get(id)?.reject(deserializeError(error, this.#peer));
      else this.#pendingRequests.get(id)?.resolve(received);
    }
  }

  /** Fails every call, now and later. A transfer that was under way fails too, so it is never taken for complete. */
  close(failure: Error): void {
    this.#failure ??= failure;
    for (const { reject } of this.#pendingRequests.values()) reject(this.#failure);
    for (const id of this.#outgoingStreams.keys()) void this.#closeStream(id);
  }

  async call(method: string, { value, bytes }: Payload = {}): Promise<{ value: unknown; bytes: Bytes }> {
    // If our own bytes fail, that is the error to report, and not the other side's echo of it.
    let sourceFailure: { error: unknown } | undefined;
    const { piece, rest } = await this.#openStream(bytes, (error) => {
      sourceFailure = { error };
    });
    try {
      const reply = await this.#request({ method, value, rest }, piece);
      return { value: reply.message.value, bytes: this.#readStream(reply) };
    } catch (error) {
      throw sourceFailure ? sourceFailure.error : error;
    } finally {
      await this.#closeStream(rest);
    }
  }

  #request(request: Omit<Message, "id">, piece?: Buffer): Promise<Received> {
    if (this.#failure !== undefined) return Promise.reject(this.#failure);
    const id = ++this.#lastId;
    return new Promise<Received>((resolve, reject) => {
      this.#pendingRequests.set(id, { resolve, reject });
      this.#send(encodeFrame({ id, ...request }, piece));
    }).finally(() => this.#pendingRequests.delete(id));
  }

  async #respond(call: Received): Promise<void> {
    const { id, method = "", pieceOf, value } = call.message;
    let frame: Buffer;
    try {
      if (pieceOf === undefined) {
        const reply = await this.#handle(method, { value, bytes: this.#readStream(call) });
        const { piece, rest } = await this.#openStream(reply.bytes);
        frame = encodeFrame({ id, value: reply.value, rest }, piece);
      } else if (value === "enough") {
        await this.#closeStream(pieceOf);
        frame = encodeFrame({ id });
      } else {
        const { piece, rest } = await this.#nextPiece(pieceOf);
        frame = encodeFrame({ id, rest }, piece);
      }
    } catch (error) {
      frame = encodeFrame({ id, error: serializeError(error) });
    }
    if (this.#failure === undefined) this.#send(frame);
  }

  async #openStream(
    bytes: Bytes | undefined,
    onFailure?: (error: unknown) => void,
  ): Promise<{ piece?: Buffer; rest?: number | undefined }> {
    if (bytes === undefined) return {};
    async function* chunks(source: Bytes): AsyncGenerator<Uint8Array> {
      try {
        yield* source;
      } catch (error) {
        onFailure?.(error);
        throw error;
      }
    }
    const id = ++this.#lastId;
    this.#outgoingStreams.set(id, chunks(bytes));
    return this.#nextPiece(id);
  }

  async #nextPiece(id: number): Promise<{ piece: Buffer; rest: number | undefined }> {
    const chunks: Uint8Array[] = [];
    try {
      for (let length = 0; length < PIECE_BYTES; ) {
        const next = await this.#outgoingStreams.get(id)?.next();
        // A stream that was closed also reports that it is done, and that must not be taken for the end of the file.
        if (next === undefined || !this.#outgoingStreams.has(id))
          throw this.#failure ?? new Error("The transfer was given up.");
        if (next.done) {
          this.#outgoingStreams.delete(id);
          return { piece: Buffer.concat(chunks), rest: undefined };
        }
        chunks.push(next.value);
        length += next.value.length;
      }
      return { piece: Buffer.concat(chunks), rest: id };
    } catch (error) {
      await this.#closeStream(id);
      throw error;
    }
  }

  /** Ends an outgoing stream, which closes its file. */
  async #closeStream(id: number | undefined): Promise<void> {
    if (id === undefined) return;
    const stream = this.#outgoingStreams.get(id);
    this.#outgoingStreams.delete(id);
    await stream?.return?.().catch(() => {});
  }

  async *#readStream(first: Received): AsyncGenerator<Uint8Array> {
    let { rest } = first.message;
    try {
      yield first.piece;
      while (rest !== undefined) {
        const next = await this.#request({ pieceOf: rest });
        rest = next.message.rest;
        yield next.piece;
      }
    } finally {
      if (rest !== undefined) this.#request({ pieceOf: rest, value: "enough" }).catch(() => {});
    }
  }
}
