// A checkpoint is a scope's vector graph, saved in a file beside the store: a line of JSON, then the index's own bytes.
// It is only a cache, and can be deleted at any time.
import { randomUUID } from "node:crypto";
import { readdirSync, realpathSync, renameSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { VectorIndex } from "@noclobber/vector-index";
import { createWithPermissionsOf } from "../../permissions.js";
import { DEFAULT_SCOPE, scopeTag } from "../../scopes.js";

const FORMAT = 1;

/** How far a graph has caught up with the store. It is written to the checkpoint as JSON. */
export interface Watermark {
  readonly generation: number;
  readonly purged: number;
  /** A commit that the graph has seen, and that commit's token. */
  readonly seq: number;
  readonly token: string;
  /** The graph has the vectors whose ids are up to `added`, except those whose `ended` is up to `removed`. */
  readonly added: number;
  readonly removed: number;
}

export class Checkpoint {
  readonly #file: string;
  readonly #path: string;
  /** Set if a newer release wrote the file, which must then be left as it is. */
  #hasNewerFormat = false;

  constructor(file: string, scope: string) {
    this.#file = file;
    // The real path is used so that a store has the same checkpoints through any link, and a purge finds them all.
    this.#path = `${realpathSync(file)}-vectors${scope === DEFAULT_SCOPE ? "" : `-${scopeTag(scope)}`}`;
  }

  /** Reads the checkpoint. Gives null if there is none that this release can read. */
  async read(): Promise<{ mark: Watermark; index: VectorIndex } | null> {
    try {
      const bytes = await readFile(this.#path);
      const end = bytes.indexOf("\n");
      const { format, ...mark } = JSON.parse(bytes.toString("utf8", 0, end));
      this.#hasNewerFormat = format > FORMAT;
      return format === FORMAT ? { mark, index: await VectorIndex.deserialize(bytes.subarray(end + 1)) } : null;
    } catch {
      return null;
    }
  }

  /**
   * Writes a temporary file, and renames it into place. `guarded` must call `publish` under the write lock, and only if
   * no purge has come since the graph was serialized.
   */
  async write(mark: Watermark, bytes: Uint8Array, guarded: (publish: () => void) => Promise<unknown>): Promise<void> {
    if (this.#hasNewerFormat) return;
    const temporary = `${this.#path}.${randomUUID()}`;
    try {
      await createWithPermissionsOf(this.#file, temporary);
      await writeFile(temporary, [`${JSON.stringify({ format: FORMAT, ...mark })}\n`, bytes]);
      await guarded(() => renameSync(temporary, this.#path));
    } catch {
      // Without a checkpoint the next start is slower, and nothing is lost.
    } finally {
      await rm(temporary, { force: true }).catch(() => {});
    }
  }
}

/** The paths of a store's checkpoints, and of the temporary files that killed writers left. */
export function checkpointFiles(file: string): string[] {
  const real = realpathSync(file);
  const name = `${basename(real)}-vectors`;
  const isOurs = (entry: string): boolean =>
    entry.startsWith(name) && /^(-[\dA-F]{12})?(\.[\da-f-]{36})?$/.test(entry.slice(name.length));
  return readdirSync(dirname(real))
    .filter(isOurs)
    .map((entry) => join(dirname(real), entry));
}
