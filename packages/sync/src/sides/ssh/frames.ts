// The wire format: a line of greeting from the server, and then frames in both directions. A frame is a magic number,
// the length of its JSON, the length of its bytes, the JSON, the bytes, and the magic number again.

/** The protocol's version. It changes whenever one release could misread another's messages. */
export const PROTOCOL = 1;
export const GREETING = `\nnoclobber sync protocol ${PROTOCOL}\n`;
/** Matches the greeting of any version. The remote shell may print anything before it. */
export const ANY_GREETING = /\nnoclobber sync protocol (\d+)\n/;

const MAGIC = 0x6e636c62;
const HEADER_BYTES = 12;
const TRAILER_BYTES = 4;

export interface Frame {
  readonly message: unknown;
  readonly bytes: Buffer;
}

export function encodeFrame(message: unknown, bytes: Uint8Array = new Uint8Array()): Buffer {
  const json = Buffer.from(JSON.stringify(message));
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32BE(MAGIC, 0);
  header.writeUInt32BE(json.length, 4);
  header.writeUInt32BE(bytes.length, 8);
  return Buffer.concat([header, json, bytes, header.subarray(0, TRAILER_BYTES)]);
}

/** Cuts a stream into frames. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #length = 0;
  #bytesNeeded = HEADER_BYTES;

  /**
   * Yields the frames that a chunk completes. It throws if something else has written into the stream: that shifts the
   * closing magic number, so stray output is never taken for a file's bytes.
   */
  *push(chunk: Buffer): Generator<Frame> {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    while (this.#length >= this.#bytesNeeded) {
      const buffered = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks);
      this.#chunks = [buffered];
      expectMagic(buffered, 0);
      const jsonEnd = HEADER_BYTES + buffered.readUInt32BE(4);
      const bytesEnd = jsonEnd + buffered.readUInt32BE(8);
      this.#bytesNeeded = bytesEnd + TRAILER_BYTES;
      if (buffered.length < this.#bytesNeeded) return;
      expectMagic(buffered, bytesEnd);
      this.#chunks = [buffered.subarray(this.#bytesNeeded)];
      this.#length -= this.#bytesNeeded;
      this.#bytesNeeded = HEADER_BYTES;
      yield {
        message: JSON.parse(buffered.toString("utf8", HEADER_BYTES, jsonEnd)),
        bytes: buffered.subarray(jsonEnd, bytesEnd),
      };
    }
  }
}

function expectMagic(bytes: Buffer, offset: number): void {
  if (bytes.readUInt32BE(offset) !== MAGIC) throw new Error("The stream holds something that is not a frame.");
}
