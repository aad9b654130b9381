// The HTTP server behind `noclobber ui`: one document, and the calls that the page makes.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { errorCode, isNoclobberError, NoclobberError } from "@noclobber/errors";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { checkAccess } from "./access.js";
import { handleCall } from "./calls.js";
import { loadDocument } from "./document.js";
import type { Sources } from "./sources.js";

/** The longest request holds a key, a scope and a query. */
const MAX_REQUEST_BYTES = 2 ** 16;
const SECRET_BYTES = 24;
/** The HTTP status of an expected error, by its code. Any other has 400. */
const HTTP_STATUSES: Readonly<Record<string, ContentfulStatusCode>> = {
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  stale_preview: 409,
  too_large: 413,
};

function describeError(error: Error): { code: string; message: string; status: ContentfulStatusCode } {
  if (isNoclobberError(error))
    return { code: error.code, message: error.message, status: HTTP_STATUSES[error.code] ?? 400 };
  const message = `This is a fault in noclobber; please report it. ${String(error)}`;
  return { code: "internal_error", message, status: 500 };
}

function respondWithError(error: Error, context: Context): Response {
  if (!isNoclobberError(error)) console.error(error);
  const { code, message, status } = describeError(error);
  // A person reads the answer to a GET, in the browser's window.
  if (context.req.method === "GET") return context.text(`${message}\n`, status);
  return context.json({ error: { code, message } }, status);
}

function createApp(sources: Sources, secret: string): Hono {
  const { html, contentSecurityPolicy } = loadDocument();
  const tooLarge = (): never => {
    throw new NoclobberError("too_large", `A request can have ${MAX_REQUEST_BYTES} bytes. Shorten the text.`);
  };
  return new Hono()
    .use(secureHeaders({ strictTransportSecurity: false, xFrameOptions: "DENY", referrerPolicy: "same-origin" }))
    .use((context, next) => {
      context.header("Content-Security-Policy", contentSecurityPolicy);
      context.header("Cache-Control", "no-store");
      return next();
    })
    .use(checkAccess(secret))
    .get("/", (context) => context.html(html))
    .post("/api/:name", bodyLimit({ maxSize: MAX_REQUEST_BYTES, onError: tooLarge }), async (context) => {
      const request: unknown = await context.req.json().catch(() => undefined);
      return context.json(await handleCall(sources, context.req.param("name"), request));
    })
    .onError(respondWithError);
}

/** Listens on loopback, under a new secret. Port 0 is any free one. */
export async function serve(sources: Sources, port: number): Promise<{ url: string; close(): void }> {
  const secret = randomBytes(SECRET_BYTES).toString("hex");
  // Hono must not replace the global Request and Response, since the embedding endpoint is called with Node's own.
  const server = createServer(getRequestListener(createApp(sources, secret).fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, "127.0.0.1"), "listening").catch((cause: unknown) => {
    const code = errorCode(cause);
    const problem = code === "EADDRINUSE" ? "another program is using it" : code;
    const advice = "Choose another, or leave out --port for a free one.";
    throw new NoclobberError("cannot_access", `Cannot listen on port ${port}: ${problem}. ${advice}`, { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?secret=${secret}`,
    close: () => server.close().closeAllConnections(),
  };
}
