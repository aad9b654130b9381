import { changedError, NoclobberError } from "../errors.js";
import type { Bytes, Entry, FileEntry } from "../side.js";
import { encodePath, parseXml, type Reply, send, serverError, statusError } from "./http.js";

/** Options of `webdav`. */
export interface WebdavOptions {
  username?: string | undefined;
  password?: string | undefined;
}

/** The lock of a client that was killed lasts this long. */
const LOCK_SECONDS = 30;
const LOCK_UNSUPPORTED_STATUSES = [405, 501];
/** A modification time is in whole seconds, and a file system's own may be twice as coarse. */
const CLOCK_TICK_MS = 2000;
const DIRECTORY_INDEX_ADVICE =
  'If the server is Apache and the folder has an index.html, mod_dir answers with that page: set "DirectoryIndex disabled" for this location. Otherwise, check the address.';
const XML = '<?xml version="1.0" encoding="utf-8"?>';
const PROPFIND = `${XML}<propfind xmlns="DAV:"><prop><resourcetype/><getetag/><getcontentlength/><getlastmodified/></prop></propfind>`;
const LOCKINFO = `${XML}<lockinfo xmlns="DAV:"><lockscope><exclusive/></lockscope><locktype><write/></locktype></lockinfo>`;

/**
 * Strips an ETag of its marks. A server may mark the tag of one version of a file as weak, or as that of compressed
 * bytes.
 */
export function etagToToken(etag: string): string {
  return etag
    .trim()
    .replace(/^W\/|"/g, "")
    .replace(/-(gzip|br|zstd)$/, "");
}

/** The token of a file that has no ETag is its size and time, with a space between, which no ETag can hold. */
export function hasEtag({ token }: FileEntry): boolean {
  return !/^\d+ /.test(token);
}

function decodeIfValid(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Requests under one folder of a WebDAV server. */
export class DavClient {
  readonly location: string;
  /** The root folder's URL, which ends with a slash. */
  readonly #base: URL;
  readonly #authorization: Record<string, string>;
  /** Whether a file has been listed with no ETag, which marks nginx. */
  #lacksEtags = false;

  constructor(url: string, options: WebdavOptions) {
    const address = String(url).replace(/^dav(s?):/i, "http$1:");
    if (!/^https?:\/\//i.test(address) || !URL.canParse(address) || /[?#]/.test(address)) {
      throw new NoclobberError(
        "invalid_option",
        "A WebDAV remote must look like dav://host/path or davs://host/path, with any ? or # percent-encoded.",
      );
    }
    const parsedUrl = new URL(address);
    const {
      username = decodeIfValid(parsedUrl.username) || process.env.WEBDAV_USER,
      password = decodeIfValid(parsedUrl.password) || process.env.WEBDAV_PASSWORD,
    } = options;
    this.#authorization = username
      ? { authorization: `Basic ${Buffer.from(`${username}:${password ?? ""}`).toString("base64")}` }
      : {};
    this.#base = new URL(`${parsedUrl.origin}${parsedUrl.pathname.replace(/\/?$/, "/")}`);
    this.location = this.#base.href.replace(/^http/, "dav");
  }

  urlOf(name: string): URL {
    return new URL(this.#base.href + encodePath(name));
  }

  call(method: string, name: string, headers: Record<string, string> = {}, body: Bytes | string = ""): Promise<Reply> {
    const url = this.urlOf(name);
    if (typeof body !== "string") return send({ method, url, headers: { ...this.#authorization, ...headers }, body });
    const bytes = Buffer.from(body);
    const bodyHeaders: Record<string, string> = { "content-length": String(bytes.length) };
    if (bytes.length > 0) bodyHeaders["content-type"] = "application/xml";
    return send({ method, url, headers: { ...this.#authorization, ...bodyHeaders, ...headers }, body: [bytes] });
  }

  /** Sends a request that changes something. It throws unless the request succeeds, or its status is in `tolerated`. */
  async change(
    method: string,
    name: string,
    headers?: Record<string, string>,
    body?: Bytes | string,
    tolerated: number[] = [],
  ): Promise<Reply> {
    const reply = await this.call(method, name, headers, body);
    await reply.text();
    // 207 Multi-Status reports a failure for something inside a folder. It is treated as 423 Locked, which is retried.
    if ((reply.status < 300 && reply.status !== 207) || tolerated.includes(reply.status)) return reply;
    throw [404, 409, 412].includes(reply.status)
      ? changedError(name)
      : statusError(`${method} ${name}`, reply.status === 207 ? 423 : reply.status);
  }

  /** Lists what is at a name and, at depth 1, what is directly in it. Returns null if nothing is there. */
  async propfind(name: string, depth: 0 | 1): Promise<Entry[] | null> {
    const reply = await this.call("PROPFIND", name, { depth: String(depth) }, PROPFIND);
    const xml = await reply.text();
    if (reply.status === 404) return null;
    if (reply.status === 405)
      throw serverError("remote_error", `a listing of ${this.location}${name}`, 405, undefined, DIRECTORY_INDEX_ADVICE);
    if (reply.status !== 207) throw statusError(`a listing of ${this.location}${name}`, reply.status);
    const responses = (await parseXml<PropfindReply>(xml, ["response", "propstat"])).multistatus?.response ?? [];
    const serverTime = Date.parse(reply.headers.date ?? "");
    const entries = responses.map((response) => this.#parseEntry(response, serverTime));
    if (entries.some((entry) => entry.name === name.replace(/\/$/, ""))) return entries;
    throw new NoclobberError(
      "remote_error",
      `The listing of ${this.location}${name} is not of that folder. ${DIRECTORY_INDEX_ADVICE}`,
    );
  }

  /**
   * Runs `section` with a lock on a name. It passes the headers that prove the lock, and the status of the LOCK
   * request.
   */
  async withLock<T>(
    name: string,
    section: (lockHeaders: Record<string, string>, status: number) => Promise<T>,
  ): Promise<T> {
    const timeout = `Second-${LOCK_SECONDS}`;
    const { headers, status } = await this.change(
      "LOCK",
      name,
      { timeout, depth: name.endsWith("/") ? "infinity" : "0" },
      LOCKINFO,
      LOCK_UNSUPPORTED_STATUSES,
    );
    // On a server with no locks, only the checks and the request's condition protect a change. The user has accepted
    // that with `allowUnsafe`.
    if (LOCK_UNSUPPORTED_STATUSES.includes(status)) return section({}, status);
    const token = `<${String(headers["lock-token"]).replace(/^<|>$/g, "")}>`;
    // If a renewal fails and the lock runs out, its token is not valid any more, and the server refuses the change.
    const renewal = setInterval(
      () => this.change("LOCK", name, { timeout, if: `(${token})` }).catch(() => {}),
      (1000 * LOCK_SECONDS) / 3,
    );
    try {
      // Apache needs to be told which name the token is for. nginx cannot match a name that has escapes, and needs none.
      const tag = this.#lacksEtags ? "" : `<${this.urlOf(name)}> `;
      return await section({ if: `${tag}(${token})` }, status);
    } finally {
      clearInterval(renewal);
      await this.change("UNLOCK", name, { "lock-token": token }).catch(() => {});
    }
  }

  #parseEntry({ href, propstat = [] }: DavResponse, serverTime: number): Entry {
    // The path is not parsed as a URL, which would resolve `..`, and cut a name at a `#` that the server left
    // unescaped.
    const path = decodeIfValid(
      String(href)
        .trim()
        .replace(/^https?:\/\/[^/]*/i, ""),
    ).replace(/\/?$/, "/");
    const root = decodeIfValid(this.#base.pathname);
    if (!path.startsWith(root))
      throw new NoclobberError(
        "remote_error",
        `The server lists ${path}, which is outside ${this.location}. Check the address.`,
      );
    const name = path.slice(root.length, -1);
    const properties: DavProperties = Object.assign(
      {},
      ...propstat.filter(({ status }) => / 200\b/.test(status)).map(({ prop }) => prop),
    );
    if (properties.resourcetype?.collection !== undefined) return { kind: "folder", name };
    const { getetag: etag, getcontentlength: size, getlastmodified: time = "" } = properties;
    if (!size) return { kind: "other", name, reason: "not_a_file" };
    if (!etag) this.#lacksEtags = true;
    // With no ETag, as on nginx, a later save shows in the time, once the server's own clock has moved on from it.
    const isSettled = etag ? !etag.trim().startsWith("W/") : serverTime - Date.parse(time) > CLOCK_TICK_MS;
    return {
      kind: "file",
      name,
      size: Number(size),
      token: etag ? etagToToken(etag) : `${size} ${time}`,
      isSettled,
      mtimeMs: Date.parse(time) || undefined,
    };
  }
}

interface DavProperties {
  resourcetype?: { collection?: unknown };
  getetag?: string;
  getcontentlength?: string;
  getlastmodified?: string;
}

interface PropfindReply {
  multistatus?: { response?: DavResponse[] };
}

interface DavResponse {
  href: string;
  propstat?: { status: string; prop: DavProperties }[];
}
