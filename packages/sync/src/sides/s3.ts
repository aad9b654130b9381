import { randomUUID } from "node:crypto";
import { failedWith } from "@noclobber/errors";
import { collectBytes, splitIntoParts } from "../bytes.js";
import { changedError, NoclobberError } from "../errors.js";
import { byteLength } from "../plan/names.js";
import { addAncestors } from "../plan/trees.js";
import {
  type BeginOptions,
  type Bytes,
  type Capabilities,
  type Entry,
  type FileEntry,
  type HashedFile,
  METADATA_FOLDER,
  type Side,
} from "../side.js";
import { encodePath, parseXml, type Reply } from "./http.js";
import { S3Client, type S3Options, type S3Request } from "./s3-client.js";
import { parseErrorCode, s3Error } from "./s3-errors.js";

export type { S3Options };

const MAX_KEY_BYTES = 1024;
const PART_BYTES = 2 ** 23;
/** S3 takes up to 10,000 parts, and copies up to 5 GiB in one request. */
const MAX_PARTS = 10_000;
const MAX_COPY_BYTES = 5 * 2 ** 30;
const MARKERS = `${METADATA_FOLDER}/markers/`;

const NOT_IMPLEMENTED = 501;

/** The reply to a copy, or to the start or the end of an upload in parts. */
interface ChangeReply {
  CopyObjectResult?: ChangeResult;
  InitiateMultipartUploadResult?: ChangeResult;
  CompleteMultipartUploadResult?: ChangeResult;
}

interface ChangeResult {
  ETag?: string;
  UploadId?: string;
}

interface ListReply {
  ListBucketResult?: {
    Contents?: { Key: string; ETag?: string; Size?: string; LastModified?: string }[];
    EncodingType?: string;
    IsTruncated?: string;
    NextContinuationToken?: string;
  };
}

/** The version that must be at a name, or null for nothing. */
type Expected = Pick<FileEntry, "token"> | null;
/** A request that changes something. With `expected`, it is conditional. */
type Change = S3Request & { readonly expected?: Expected };

function conditionHeaders(old: Expected): Record<string, string> {
  return old === null ? { "if-none-match": "*" } : { "if-match": `"${old.token}"` };
}

function etagToToken(etag: unknown): string {
  return String(etag ?? "").replace(/^W\/|"/g, "");
}

/** Whether the server refused a request because of its condition. A server that does not know the condition did not. */
async function failsCondition(change: Promise<unknown>): Promise<boolean> {
  try {
    await change;
    return false;
  } catch (error) {
    if (failedWith(error, "changed")) return true;
    if (failedWith(error, "remote_error")) return false;
    throw error;
  }
}

/** A prefix of an S3 bucket. A file's token is its ETag, and changes are made conditional with `If-Match` and `If-None-Match`. */
export class S3Side implements Side {
  readonly location: string;
  readonly concurrency = 16;
  readonly pollIntervalMs = 30_000;
  readonly #client: S3Client;
  readonly #prefix: string;
  /**
   * Whether a look-up before a change may stand in for a condition. The probe turns this off, to test the server's own.
   */
  #allowsUnsafe = false;
  /** The kinds of request on which the server has refused a condition outright, as Backblaze B2 does. */
  readonly #unconditionalKinds = new Set<string>();

  constructor(url: string, options: S3Options) {
    const [, bucket, path = ""] = /^s3:\/\/(\w[\w.-]*)(?:\/(.*))?$/is.exec(url) ?? [];
    const names = path.split("/").filter(Boolean);
    if (bucket === undefined || names.some((name) => /^\.\.?$/.test(name))) {
      throw new NoclobberError("invalid_option", "An S3 remote must look like s3://bucket/prefix.");
    }
    this.#client = new S3Client(bucket, options);
    this.#prefix = names.map((name) => `${name}/`).join("");
    this.location = `s3://${bucket}/${names.join("/")} at ${new URL(this.#client.base).host}`;
  }

  refuses(name: string): string | null {
    return byteLength(this.#prefix + name) > MAX_KEY_BYTES ? "name_too_long" : null;
  }

  /** A marker is an empty object whose name holds all its data, so a pass with no change needs only listings. */
  async markers(): Promise<string[]> {
    return (await this.#listObjects(MARKERS)).map(({ name }) => name.slice(MARKERS.length));
  }

  async addMarker(marker: string): Promise<void> {
    await this.#change("PUT", MARKERS + marker);
  }

  async probe(): Promise<Capabilities> {
    const name = `${METADATA_FOLDER}/probe-${randomUUID()}`;
    const other = `${METADATA_FOLDER}/probe-${randomUUID()}`;
    const body = Buffer.from("probe");
    const stale = { token: "0".repeat(32) };

    const allowsUnsafe = this.#allowsUnsafe;
    this.#allowsUnsafe = false;
    try {
      for (const probeName of [name, other]) await this.#change("PUT", probeName, { body });
      const canMove = await failsCondition(
        this.#change("PUT", other, { headers: this.#copyHeaders(name), expected: null }),
      );
      const enforced = {
        "a new object": await failsCondition(this.#change("PUT", name, { expected: null, body })),
        "a replacement": await failsCondition(this.#change("PUT", name, { expected: stale, body })),
        "an upload in parts": await failsCondition(this.#putParts(name, [body], stale)),
        "a delete": await failsCondition(this.#change("DELETE", name, { expected: stale })),
      };
      const ignored = Object.entries(enforced).flatMap(([what, isEnforced]) => (isEnforced ? [] : [what]));
      const hazard = ignored.length === 0 ? null : `does not enforce the condition on ${ignored.join(", ")}`;
      return { hazard, canMove, hasFolders: false, hasModes: false, ignoresCase: false };
    } finally {
      this.#allowsUnsafe = allowsUnsafe;
      for (const probeName of [name, other]) await this.#change("DELETE", probeName).catch(() => {});
    }
  }

  async begin({ allowUnsafe = false }: BeginOptions): Promise<() => void> {
    this.#allowsUnsafe = allowUnsafe;
    return () => {};
  }

  /** An empty object whose key ends with a slash, as consoles make, is a folder. */
  async list(): Promise<Entry[]> {
    const explicitFolders = new Set<string>();
    const allFolders = new Set<string>();
    const files: FileEntry[] = [];
    for (const object of await this.#listObjects("")) {
      const { name, size } = object;
      addAncestors(allFolders, name);
      if (size === 0 && name.endsWith("/")) explicitFolders.add(name.slice(0, -1));
      else if (name !== "") files.push(object);
    }
    const folders = Array.from(
      allFolders,
      (name): Entry => ({ kind: "folder", name, implied: !explicitFolders.has(name) }),
    );
    return [...folders, ...files];
  }

  async lookUp(name: string): Promise<FileEntry[]> {
    const reply = await this.#client.call("HEAD", this.#prefix + name);
    await reply.text();
    if (reply.status === 404) return [];
    if (reply.status !== 200) throw s3Error(`HEAD ${name}`, reply, "");
    const { etag, "content-length": size, "last-modified": time = "" } = reply.headers;
    const token = etagToToken(etag);
    const mtimeMs = Date.parse(time) || undefined;
    return [{ kind: "file", name, size: Number(size), token, isSettled: token !== "", mtimeMs }];
  }

  async *read(file: FileEntry): AsyncGenerator<Uint8Array> {
    // The ETag of the reply is checked, so this needs no condition, which not every server takes.
    const reply = await this.#client.call("GET", this.#prefix + file.name);
    if (reply.status === 200 && etagToToken(reply.headers.etag) === file.token) return yield* reply.bytes();
    if (reply.status !== 200 && reply.status !== 404) throw s3Error(`GET ${file.name}`, reply, await reply.text());
    // Leaving the loop closes the stream, so the wrong version is not downloaded.
    for await (const _ of reply.bytes()) break;
    throw changedError(file.name);
  }

  async write(name: string, bytes: Bytes, { size }: FileEntry, old: HashedFile | null): Promise<string | null> {
    const partBytes = Math.max(PART_BYTES, Math.ceil(size / MAX_PARTS));
    if (size > partBytes) return this.#putParts(name, splitIntoParts(bytes, partBytes), old);

    return (await this.#change("PUT", name, { expected: old, body: await collectBytes(bytes) })).token || null;
  }

  async remove(file: Pick<FileEntry, "name" | "token">): Promise<void> {
    try {
      await this.#change("DELETE", file.name, { expected: file });
    } catch (error) {
      if (!failedWith(error, "changed")) throw error;
      const reply = await this.#client.call("HEAD", this.#prefix + file.name);
      await reply.text();
      if (reply.status !== 404) throw error;
    }
  }

  async move(file: FileEntry, to: string): Promise<string | null> {
    const headers = { ...this.#copyHeaders(file.name), "x-amz-copy-source-if-match": `"${file.token}"` };
    const token =
      file.size > MAX_COPY_BYTES
        ? await this.write(to, this.read(file), file, null)
        : (await this.#change("PUT", to, { headers, expected: null })).token;
    await this.remove(file);
    return token || null;
  }

  async makeFolder(): Promise<void> {}

  /**
   * Some servers have real folders, and delete all that is in one along with it. So the folder is first seen to be
   * empty.
   */
  async removeFolder(name: string): Promise<void> {
    if ((await this.#listObjects(`${name}/`)).some((object) => object.name !== `${name}/`)) throw changedError(name);
    await this.#change("DELETE", `${name}/`);
  }

  #copyHeaders(name: string): Record<string, string> {
    return { "x-amz-copy-source": `/${this.#client.bucket}/${encodePath(this.#prefix + name)}` };
  }

  /**
   * Sends a change with its condition, if the server takes one. On a server that may ignore or refuse it, the object is
   * also looked up just before.
   */
  async #sendChange(method: string, name: string, { expected, ...call }: Change): Promise<Reply> {
    const key = this.#prefix + name;
    if (expected === undefined) return this.#client.call(method, key, call);
    if (this.#allowsUnsafe && (await this.lookUp(name))[0]?.token !== expected?.token) throw changedError(name);
    const kind = `${method} ${expected === null ? "new" : "old"}`;
    if (!(this.#allowsUnsafe && this.#unconditionalKinds.has(kind))) {
      const reply = await this.#client.call(method, key, {
        ...call,
        headers: { ...call.headers, ...conditionHeaders(expected) },
      });
      if (reply.status !== NOT_IMPLEMENTED || !this.#allowsUnsafe) return reply;
      await reply.text();
      this.#unconditionalKinds.add(kind);
    }
    return this.#client.call(method, key, call);
  }

  async #change(method: string, name: string, change: Change = {}): Promise<{ token: string; uploadId: string }> {
    const reply = await this.#sendChange(method, name, change);
    const xml = await reply.text();
    const code = parseErrorCode(xml);
    if (
      reply.status === 412 ||
      code === "PreconditionFailed" ||
      code === "NoSuchKey" ||
      code === "ConditionalRequestConflict"
    )
      throw changedError(name);
    if (reply.status >= 300 || code !== undefined) throw s3Error(`${method} ${name}`, reply, xml);
    const parsed: ChangeReply = xml.trim() === "" ? {} : await parseXml<ChangeReply>(xml.trim(), []);
    const result =
      parsed.CopyObjectResult ?? parsed.CompleteMultipartUploadResult ?? parsed.InitiateMultipartUploadResult;
    return { token: etagToToken(result?.ETag ?? reply.headers.etag), uploadId: String(result?.UploadId) };
  }

  async #putParts(name: string, parts: Bytes, expected: Expected): Promise<string | null> {
    const { uploadId } = await this.#change("POST", name, { query: { uploads: "" } });
    try {
      const partElements: string[] = [];
      for await (const body of parts) {
        const partNumber = String(partElements.length + 1);
        const { token } = await this.#change("PUT", name, { query: { partNumber, uploadId }, body });
        partElements.push(`<Part><PartNumber>${partNumber}</PartNumber><ETag>"${token}"</ETag></Part>`);
      }
      const body = Buffer.from(`<CompleteMultipartUpload>${partElements.join("")}</CompleteMultipartUpload>`);
      return (await this.#change("POST", name, { query: { uploadId }, expected, body })).token || null;
    } catch (error) {
      await this.#change("DELETE", name, { query: { uploadId } }).catch(() => {});
      throw error;
    }
  }

  /** Lists every page of objects under a prefix, or throws: a key that went unseen would be taken for deleted. */
  async #listObjects(subPrefix: string): Promise<FileEntry[]> {
    const objects: FileEntry[] = [];
    const usedContinuationTokens = new Set<string>();
    for (let continuation: Record<string, string> = {}; ; ) {
      const reply = await this.#client.call("GET", "", {
        query: { "list-type": "2", "encoding-type": "url", prefix: this.#prefix + subPrefix, ...continuation },
      });
      const xml = await reply.text();
      if (reply.status !== 200) throw s3Error(`a listing of ${this.location}`, reply, xml);
      const {
        Contents = [],
        EncodingType,
        IsTruncated,
        NextContinuationToken: token,
      } = (await parseXml<ListReply>(xml, ["Contents"])).ListBucketResult ?? {};
      for (const { Key, ETag, Size, LastModified = "" } of Contents) {
        const key = EncodingType === "url" ? decodeURIComponent(Key.replaceAll("+", " ")) : Key;
        if (!key.startsWith(this.#prefix + subPrefix)) continue;
        const mtimeMs = Date.parse(LastModified) || undefined;
        objects.push({
          kind: "file",
          name: key.slice(this.#prefix.length),
          size: Number(Size),
          token: etagToToken(ETag),
          isSettled: etagToToken(ETag) !== "",
          mtimeMs,
        });
      }
      if (IsTruncated === "false") return objects;
      if (!token || usedContinuationTokens.has(token))
        throw new NoclobberError(
          "remote_error",
          `The listing of ${this.location} cannot be finished. Check the server.`,
        );
      usedContinuationTokens.add(token);
      continuation = { "continuation-token": token };
    }
  }
}
