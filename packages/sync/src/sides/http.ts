// Requests to a server. `fetch` would unzip stored bytes, follow redirects, and hold a whole upload in memory.

import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { errorCode, errorMessage } from "@noclobber/errors";
import { type ErrorCode, NoclobberError } from "../errors.js";
import type { Bytes } from "../side.js";

/** A server that is silent for this long is taken for dead. */
const IDLE_TIMEOUT_MS = 60_000;
const TOO_LARGE_ADVICE =
  "The file is larger than the server takes in one request. Raise its limit (client_max_body_size in nginx, LimitRequestBody in Apache), or exclude the file.";

export interface Request {
  readonly method: string;
  readonly url: URL;
  readonly headers?: Record<string, string> | undefined;
  readonly body?: Bytes | undefined;
}

export interface Reply {
  readonly status: number;
  readonly headers: IncomingMessage["headers"];
  /** The body can be read once, either with `bytes` or with `text`. */
  bytes(): AsyncIterable<Uint8Array>;
  text(): Promise<string>;
}

function unreachableError({ host }: URL, cause: unknown): NoclobberError {
  return new NoclobberError(
    "remote_unreachable",
    `Cannot reach ${host}: ${errorMessage(cause) || errorCode(cause)}. Check the server, and sync again.`,
    { cause },
  );
}

export async function send({ method, url, headers, body = [] }: Request): Promise<Reply> {
  const client = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  const outgoing = client.request(url, {
    method,
    headers: { "accept-encoding": "identity", ...headers },
    timeout: IDLE_TIMEOUT_MS,
  });
  outgoing.on("timeout", () => outgoing.destroy(new Error("it stopped answering")));
  const response = new Promise<IncomingMessage>((resolve, reject) =>
    outgoing.on("response", resolve).on("error", reject),
  );
  // The body's own error, such as a file that changed, is the one to report.
  let bodyError: { error: unknown } | undefined;
  async function* readBody(): AsyncGenerator<Uint8Array> {
    // The pipeline throws a socket's error in at the `yield`, and that one is not the body's.
    let isReading = true;
    try {
      for await (const chunk of body) {
        isReading = false;
        yield chunk;
        isReading = true;
      }
    } catch (error) {
      if (isReading) bodyError = { error };
      throw error;
    }
  }
  void pipeline(readBody(), outgoing).catch((error) => outgoing.destroy(error));
  const incoming = await response.catch((error) =>
    Promise.reject(bodyError ? bodyError.error : unreachableError(url, error)),
  );

  async function* bytes(): AsyncGenerator<Uint8Array> {
    try {
      yield* incoming;
    } catch (error) {
      throw unreachableError(url, error);
    }
  }
  return { status: incoming.statusCode ?? 0, headers: incoming.headers, bytes, text: () => text(bytes()) };
}

/** The error for a server's reply. The reply's own text is left out, since it can quote credentials. */
export function serverError(
  code: ErrorCode,
  request: string,
  status: number,
  detail: string | undefined,
  advice: string,
): NoclobberError {
  return new NoclobberError(
    code,
    `The server answered ${status}${detail ? ` (${detail})` : ""} to ${request}. ${advice}`,
  );
}

/** The error for a status that the caller did not expect. */
export function statusError(request: string, status: number, detail = ""): NoclobberError {
  const withAdvice = (code: ErrorCode, advice: string): NoclobberError =>
    serverError(code, request, status, detail, advice);
  if (status === 401 || status === 403)
    return withAdvice("permission_denied", "Check the credentials and their rights.");
  if (status === 413) return withAdvice("remote_error", TOO_LARGE_ADVICE);
  if (status >= 300 && status < 400)
    return withAdvice("remote_error", "Redirects are not followed. Use the address that it redirects to.");
  if (status === 507) return withAdvice("disk_full", "It has no room. Free some, and sync again.");
  if ([408, 423, 429].includes(status) || (status >= 500 && status !== 501))
    return withAdvice("remote_busy", "Sync again later.");
  return withAdvice("remote_error", "Check the address.");
}

/** Encodes each name of a path, so that `%`, `#`, `?` and `+` stay themselves. */
export function encodePath(path: string): string {
  const encode = (name: string): string =>
    encodeURIComponent(name).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  return path.split("/").map(encode).join("/");
}

/**
 * Parses a reply in which the elements named in `lists` may repeat. A reply that was cut off is an error.
 * `Document` is the shape that the protocol promises. Its fields should be optional, since nothing checks it.
 */
export async function parseXml<Document>(xml: string, lists: readonly string[]): Promise<Document> {
  const { XMLParser } = await import("fast-xml-parser");
  const options = { removeNSPrefix: true, parseTagValue: false, trimValues: false, htmlEntities: true };
  try {
    return new XMLParser({ ...options, isArray: (name) => lists.includes(name) }).parse(xml, true);
  } catch (cause) {
    throw new NoclobberError("remote_error", "The server's answer is not whole XML. Check the address.", { cause });
  }
}
