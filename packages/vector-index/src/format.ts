// The header and the sections of the serialized form, which apps/docs/pages/vectors.md describes. It stores vectors in
// a form of its own, so that the codes in memory can change.

import { types } from "node:util";
import { crc32 } from "node:zlib";
import { errorMessage } from "@noclobber/errors";
import { invalidValue, NoclobberError } from "./errors.js";
import { METRICS, type Metric, resolveSettings, type Settings, type Storage } from "./settings.js";

const MAGIC = Buffer.from("NCLOBVEC");
/** The versions differ only in how vectors are stored. An index of floats stays in version 1, which older releases read. */
const VERSIONS: Readonly<Record<Storage, number>> = { float32: 1, int8: 2 };
const NEWEST_VERSION = 2;
const FIELDS = [
  "version",
  "dimensions",
  "metric",
  "m",
  "efConstruction",
  "seed",
  "nodes",
  "ids",
  "words",
  "entry",
] as const;
const HEADER_BYTES = MAGIC.length + 4 * FIELDS.length;
const CHECKSUM_BYTES = 4;

/** How many nodes and ids there are, how many words describe the graph, and its entry node, from 1. */
export type Counts = Record<"nodes" | "ids" | "words" | "entry", number>;

/** An image is a serialized index: its bytes, and a view of each section of them. */
export interface Image {
  readonly settings: Settings;
  readonly counts: Counts;
  readonly bytes: Buffer;
  readonly ids: DataView;
  readonly words: DataView;
  readonly vectors: Buffer;
}

export function corruptError(reason: string): NoclobberError {
  return new NoclobberError(
    "index_corrupt",
    `These bytes are not a whole vector index: ${reason}. Restore a copy, or build it again.`,
  );
}

/** The size of one serialized vector: its floats, or a float for its scale and a byte a dimension. */
export function serializedVectorBytes({ dimensions, storage }: Pick<Settings, "dimensions" | "storage">): number {
  return storage === "int8" ? 4 + dimensions : 4 * dimensions;
}

function imageLength(shape: Pick<Settings, "dimensions" | "storage">, { nodes, ids, words }: Counts): number {
  return HEADER_BYTES + 8 * ids + 4 * words + nodes * serializedVectorBytes(shape) + CHECKSUM_BYTES;
}

function sliceImage(bytes: Buffer, settings: Settings, counts: Counts): Image {
  const wordsOffset = HEADER_BYTES + 8 * counts.ids;
  return {
    settings,
    counts,
    bytes,
    ids: new DataView(bytes.buffer, bytes.byteOffset + HEADER_BYTES, 8 * counts.ids),
    words: new DataView(bytes.buffer, bytes.byteOffset + wordsOffset, 4 * counts.words),
    vectors: bytes.subarray(wordsOffset + 4 * counts.words, -CHECKSUM_BYTES),
  };
}

function computeChecksum(bytes: Buffer): number {
  return crc32(bytes.subarray(0, -CHECKSUM_BYTES));
}

/** An image with its header, to be filled and then sealed. */
export function blankImage(settings: Settings, counts: Counts): Image {
  const bytes = Buffer.from(new ArrayBuffer(imageLength(settings, counts)));
  const header = {
    ...settings,
    ...counts,
    version: VERSIONS[settings.storage],
    metric: METRICS.indexOf(settings.metric),
  };
  bytes.set(MAGIC);
  for (const [index, field] of FIELDS.entries()) bytes.writeUInt32LE(header[field], MAGIC.length + 4 * index);
  return sliceImage(bytes, settings, counts);
}

export function seal({ bytes }: Image): Uint8Array {
  bytes.writeUInt32LE(computeChecksum(bytes), bytes.length - CHECKSUM_BYTES);
  return new Uint8Array(bytes.buffer);
}

function toBuffer(given: ArrayBufferView | ArrayBufferLike): Buffer {
  if (ArrayBuffer.isView(given)) return Buffer.from(given.buffer, given.byteOffset, given.byteLength);
  if (types.isAnyArrayBuffer(given)) return Buffer.from(given);
  throw invalidValue(
    "invalid_option",
    "What deserialize() is given",
    "bytes, such as a file read with no encoding",
    given,
  );
}

/** Parses the header, and checks it and the checksum. `restore` checks the graph itself. */
export function openImage(given: ArrayBufferView | ArrayBufferLike): Image {
  const bytes = toBuffer(given);
  if (!bytes.subarray(0, MAGIC.length).equals(MAGIC)) throw corruptError(`they do not begin with ${MAGIC}`);
  if (bytes.length < HEADER_BYTES) throw corruptError("they end within the header");
  const entries = FIELDS.map((field, index) => [field, bytes.readUInt32LE(MAGIC.length + 4 * index)]);
  const header = Object.fromEntries(entries) as Record<(typeof FIELDS)[number], number>;
  const { version, nodes, ids, words, entry, metric, ...shape } = header;
  if (version > NEWEST_VERSION) {
    throw new NoclobberError(
      "unsupported_version",
      `This vector index is in format ${version}, and this release reads up to ${NEWEST_VERSION}. Upgrade @noclobber/vector-index.`,
    );
  }
  if (version === 0) throw corruptError("there is no format 0");
  const storage = version === VERSIONS.int8 ? "int8" : "float32";
  const counts = { nodes, ids, words, entry };
  const length = imageLength({ ...shape, storage }, counts);
  if (bytes.length !== length) throw corruptError(`there are ${bytes.length} of them, and the header says ${length}`);
  if (computeChecksum(bytes) !== bytes.readUInt32LE(length - CHECKSUM_BYTES))
    throw corruptError("the checksum does not match");
  try {
    return sliceImage(
      bytes,
      resolveSettings({ ...shape, storage, metric: (METRICS[metric] ?? metric) as Metric }),
      counts,
    );
  } catch (error) {
    // The reason goes in the middle of a sentence, so it loses its full stop.
    throw corruptError(errorMessage(error).slice(0, -1));
  }
}
