import { randomUUID } from "node:crypto";
import { pipeline } from "node:stream";
import { failedWith } from "@noclobber/errors";
import { HashingStream, hashOf } from "../bytes.js";
import { forEachConcurrently } from "../concurrency.js";
import { changedError, isRemoteDown, NoclobberError } from "../errors.js";
import { refuseLongName } from "../plan/names.js";
import { parentOf } from "../plan/trees.js";
import { sleepWithJitter, withRetries } from "../retry.js";
import {
  type Bytes,
  type Capabilities,
  type Entry,
  type FileEntry,
  type HashedFile,
  METADATA_FOLDER,
  type Side,
  trustedToken,
} from "../side.js";
import { DavClient, etagToToken, hasEtag, type WebdavOptions } from "./dav-client.js";
import { statusError } from "./http.js";

export type { WebdavOptions };

const MARKERS = `${METADATA_FOLDER}/markers`;
const DRAFTS = `${METADATA_FOLDER}/drafts`;
/**
 * Locking a name that has no file yet would create an empty file there. So new names are taken under this one lock
 * instead.
 */
const NAMING_LOCK = `${METADATA_FOLDER}/naming.lock`;
/** The naming lock is held only for one request, so it is retried this many times sooner than other failures. */
const NAMING_RETRY_SPEEDUP = 5;

function trustedFileToken(entry: Entry | undefined): string | null {
  return entry?.kind === "file" ? trustedToken(entry) : null;
}

/** Few servers compress a download, so zlib is loaded only when one does. */
async function gunzip(bytes: AsyncIterable<Uint8Array>): Promise<AsyncIterable<Uint8Array>> {
  const { createGunzip } = await import("node:zlib");
  return pipeline(bytes, createGunzip(), () => {});
}

/** The best condition that a request can carry for a version. A weak ETag never satisfies `If-Match`. */
function conditionHeaders(file: FileEntry, isLocked: boolean): Record<string, string> {
  if (hasEtag(file) && file.isSettled) return { "if-match": `"${file.token}"` };
  return isLocked || file.mtimeMs === undefined ? {} : { "if-unmodified-since": new Date(file.mtimeMs).toUTCString() };
}

/** The headers that protect a change to a file. */
interface WriteGuard {
  /** These prove the lock. They are empty on a server that has no locks. */
  readonly lockHeaders: Record<string, string>;
  /** These protect the file where the server has no locks, as on Nextcloud, or only pretends to. */
  readonly condition: Record<string, string>;
  readonly isLocked: boolean;
}

/** A folder of a WebDAV server. `If-Match` is not atomic on Apache, so every condition is checked under a lock. */
export class WebdavSide implements Side {
  readonly location: string;
  readonly concurrency = 8;
  readonly pollIntervalMs = 30_000;
  hidesDotNames = false;
  readonly #client: DavClient;
  /** The folders that are known to be there, since the last listing. */
  readonly #knownFolders = new Set<string>();
  #lastRename: Promise<unknown> = Promise.resolve();

  constructor(url: string, options: WebdavOptions) {
    this.#client = new DavClient(url, options);
    this.location = this.#client.location;
  }

  refuses(name: string): string | null {
    return refuseLongName(name);
  }

  async markers(): Promise<string[]> {
    return ((await this.#client.propfind(`${MARKERS}/`, 1)) ?? []).map(({ name }) => name.slice(MARKERS.length + 1));
  }

  async addMarker(marker: string): Promise<void> {
    await this.makeFolder(MARKERS);
    await this.#client.change("PUT", `${MARKERS}/${marker}`);
  }

  async probe(): Promise<Capabilities> {
    const client = this.#client;
    const name = `${DRAFTS}/probe-${randomUUID()}`;
    const statusOf = async (...call: Parameters<DavClient["call"]>): Promise<number> => {
      const reply = await client.call(...call);
      await reply.text();
      if (reply.status >= 500 && reply.status !== 501) throw statusError(`${call[0]} ${call[1]}`, reply.status);
      return reply.status;
    };
    await client.change("MKCOL", "", {}, "", [405, 403]).catch((error) => {
      throw failedWith(error, "changed")
        ? new NoclobberError("root_missing", `The folder above ${this.location} is not there. Create it.`)
        : error;
    });
    await this.makeFolder(DRAFTS);
    try {
      for (const probeName of [name, `${name}-other`]) await client.change("PUT", probeName, {}, "probe");
      const ignoresCase = (await client.propfind(name.replace("probe", "PROBE"), 0).catch(() => [])) !== null;
      // Each key names a flaw, and its value is whether the server passed the test for it.
      const passed = {
        "ignores conditions": (await statusOf("PUT", name, { "if-match": '"stale"' }, "probe")) === 412,
        "does not enforce locks": await client
          .withLock(name, async () => (await statusOf("PUT", name, {}, "probe")) === 423)
          .catch((error) => (failedWith(error, "remote_error") ? false : Promise.reject(error))),
        "moves a file over another": (await statusOf("MOVE", `${name}-other`, this.#destinationHeaders(name))) === 412,
      };
      const flaws = Object.entries(passed).flatMap(([flaw, hasPassed]) => (hasPassed ? [] : [flaw]));
      return { hazard: flaws.join(", and ") || null, canMove: true, hasFolders: true, hasModes: false, ignoresCase };
    } finally {
      for (const probeName of [name, `${name}-other`]) await client.change("DELETE", probeName).catch(() => {});
    }
  }

  async begin(): Promise<() => void> {
    this.#knownFolders.clear();
    return () => {};
  }

  async list(enters: (name: string) => boolean): Promise<Entry[]> {
    this.#knownFolders.clear();
    const entries = await this.#listFrom("", enters);
    // The metadata folder's name starts with a dot, so it shows whether the server lists such names.
    this.hidesDotNames =
      !entries.some(({ name }) => name === METADATA_FOLDER) && (await this.#isFolder(METADATA_FOLDER));
    return entries;
  }

  async lookUp(name: string, enters: (name: string) => boolean): Promise<Entry[]> {
    // Some servers redirect a folder's name to the same with a slash.
    const entry = await this.#stat(name).catch(async (error) => {
      if (failedWith(error, "remote_error") && (await this.#isFolder(name))) return { kind: "folder", name } as const;
      throw error;
    });
    if (entry === undefined) return [];
    return entry.kind === "folder" && enters(name) ? this.#listFrom(name, enters) : [entry];
  }

  /** Lists a folder one level at a time, since many servers refuse to list a whole tree. */
  async #listFrom(top: string, enters: (name: string) => boolean): Promise<Entry[]> {
    const entries: Entry[] = [];
    const visit = async (folder: string, subfolders: string[]): Promise<void> => {
      const children = await this.#client.propfind(folder && `${folder}/`, 1);
      if (children === null && folder !== "") throw changedError(folder);
      if (folder !== "") entries.push({ kind: "folder", name: folder });
      this.#knownFolders.add(folder);
      for (const child of children ?? []) {
        if (child.name === folder) continue;
        const isInside = parentOf(child.name) === folder && !/(^|\/)\.\.?$/.test(child.name);
        if (child.kind === "folder" && isInside && enters(child.name)) subfolders.push(child.name);
        else entries.push(isInside ? child : { kind: "other", name: child.name, reason: "name_unsafe" });
      }
    };
    for (let level = [top]; level.length > 0; ) {
      const next: string[] = [];
      await forEachConcurrently(level, this.concurrency, (folder) =>
        visit(folder, next).catch((error) => {
          if (folder === "" || isRemoteDown(error)) throw error;
          entries.push({ kind: "other", name: folder, reason: "unreadable", error });
        }),
      );
      level = next;
    }
    return entries;
  }

  async *read(file: FileEntry): AsyncGenerator<Uint8Array> {
    const reply = await this.#client.call("GET", file.name);
    if (reply.status !== 200) {
      await reply.text();
      throw reply.status === 404 ? changedError(file.name) : statusError(`GET ${file.name}`, reply.status);
    }
    // Some servers compress whatever is asked for. Others give a stored .gz file this header, at its own length.
    const isCompressed =
      reply.headers["content-encoding"] === "gzip" && Number(reply.headers["content-length"]) !== file.size;
    yield* isCompressed ? await gunzip(reply.bytes()) : reply.bytes();
    if (etagToToken(reply.headers.etag ?? "") !== file.token) await this.#expectUnchanged(file);
  }

  async write(name: string, bytes: Bytes, { size }: FileEntry, old: HashedFile | null): Promise<string | null> {
    const bodyHeaders = { "content-length": String(size), "content-type": "application/octet-stream" };
    if (old !== null) {
      return this.#withFileLocked(old, async ({ lockHeaders, condition, isLocked }) => {
        const { etag } = (
          await this.#client.change("PUT", name, { ...lockHeaders, ...condition, ...bodyHeaders }, bytes)
        ).headers;
        if (etag !== undefined && !etag.startsWith("W/")) return etagToToken(etag);
        // Without a lock, what is there by now may be somebody else's.
        return isLocked ? trustedFileToken(await this.#stat(name)) : null;
      });
    }
    const draft = `${DRAFTS}/${randomUUID()}`;
    await this.makeFolder(DRAFTS);
    try {
      await this.#client.change("PUT", draft, bodyHeaders, bytes);
      return await this.#rename(draft, name, {});
    } catch (error) {
      await this.#client.change("DELETE", draft).catch(() => {});
      throw error;
    }
  }

  async remove(file: HashedFile): Promise<void> {
    if ((await this.#stat(file.name)) !== undefined)
      await this.#withFileLocked(file, ({ lockHeaders, condition }) =>
        this.#client.change("DELETE", file.name, { ...lockHeaders, ...condition }),
      );
  }

  async move(file: FileEntry, to: string): Promise<string | null> {
    // Apache would apply a condition to the new name too, so one is sent only where there is no lock.
    if (hasEtag(file))
      return this.#withFileLocked(file, ({ lockHeaders, condition, isLocked }) =>
        this.#rename(file.name, to, isLocked ? lockHeaders : condition),
      );
    // A moved file keeps its time. With no ETag, another client could take it for the file that had this name before,
    // so it is copied and deleted.
    const bytes = new HashingStream(this.read(file), file, () => {});
    const token = await this.write(to, bytes, file, null);
    await this.remove({ ...file, hash: bytes.hash });
    return token;
  }

  async makeFolder(name: string): Promise<void> {
    if (name === "" || this.#knownFolders.has(name)) return;
    await this.makeFolder(parentOf(name));
    // Servers differ in how they say that it is there, or that another client has just made it.
    const { status } = await this.#client.change("MKCOL", `${name}/`, {}, "", [400, 403, 405]);
    if (status >= 300 && !(await this.#isFolder(name)))
      throw status === 403 ? statusError(`MKCOL ${name}`, status) : changedError(name);
    this.#knownFolders.add(name);
  }

  /**
   * DELETE removes all that is inside a folder, so the folder stays locked from the check that it is empty until it is
   * gone.
   */
  async removeFolder(name: string): Promise<void> {
    this.#knownFolders.delete(name);
    if (!(await this.#isFolder(name))) return;
    await this.#client.withLock(`${name}/`, async (lockHeaders) => {
      if ((await this.#client.propfind(`${name}/`, 1))?.length !== 1) throw changedError(name);
      await this.#client.change("DELETE", `${name}/`, lockHeaders);
    });
  }

  #destinationHeaders(name: string): Record<string, string> {
    return { destination: this.#client.urlOf(name).href, overwrite: "F" };
  }

  async #stat(name: string): Promise<Entry | undefined> {
    return (await this.#client.propfind(name, 0))?.[0];
  }

  async #isFolder(name: string): Promise<boolean> {
    const entries = await this.#client
      .propfind(`${name}/`, 0)
      .catch((error) => (failedWith(error, "remote_error") ? null : Promise.reject(error)));
    return entries?.[0]?.kind === "folder";
  }

  async #expectUnchanged({ name, token }: FileEntry): Promise<FileEntry> {
    const current = await this.#stat(name);
    if (current?.kind !== "file" || current.token !== token) throw changedError(name);
    return current;
  }

  /** Runs `section` while the file is locked, and is still the version that was seen. */
  async #withFileLocked<T>(
    file: FileEntry & { hash?: string },
    section: (guard: WriteGuard) => Promise<T>,
  ): Promise<T> {
    await this.#expectUnchanged(file);
    return this.#client.withLock(file.name, async (lockHeaders, status) => {
      // 201 Created means that the file was deleted just before the lock, which has made an empty file in its place.
      if (status === 201) await this.#client.change("DELETE", file.name, lockHeaders);
      const current = await this.#expectUnchanged(file);
      if (!file.isSettled && file.hash !== undefined && (await hashOf(this.read(file))) !== file.hash)
        throw changedError(file.name);
      const isLocked = lockHeaders.if !== undefined;
      return section({ lockHeaders, condition: conditionHeaders(current, isLocked), isLocked });
    });
  }

  /**
   * Moves a file to a free name, under the naming lock. This client's renames queue up, so they do not compete for it.
   */
  async #rename(from: string, to: string, guardHeaders: Record<string, string>): Promise<string | null> {
    for (const folder of [METADATA_FOLDER, parentOf(to)]) await this.makeFolder(folder);
    const token = trustedFileToken(await this.#stat(from));
    const move = (): Promise<unknown> =>
      this.#client.withLock(NAMING_LOCK, () =>
        this.#client.change("MOVE", from, { ...guardHeaders, ...this.#destinationHeaders(to) }),
      );
    const renamed = this.#lastRename.then(() =>
      withRetries(move, (milliseconds) => sleepWithJitter(milliseconds / NAMING_RETRY_SPEEDUP, undefined), undefined),
    );
    this.#lastRename = renamed.catch(() => {});
    await renamed;
    return token;
  }
}
