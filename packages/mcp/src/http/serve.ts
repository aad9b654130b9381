// Listens for Streamable HTTP, and passes each request through the checks of its Host, its Origin and its token.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { hostHeaderValidation, originValidation } from "@modelcontextprotocol/node";
import { localhostAllowedHostnames } from "@modelcontextprotocol/server";
import { errorCode, errorMessage, failedWith, NoclobberError } from "@noclobber/errors";
import { log } from "../log.js";
import { isLoopback, toUrlHostname } from "./address.js";
import { Endpoint } from "./endpoint.js";
import { Gate, type ServeOptions } from "./gate.js";
import { NO_OAUTH, refuse, STORE_UNAVAILABLE } from "./refusals.js";

export interface HttpServer {
  readonly url: string;
  close(): Promise<void>;
}

/** Where a client looks for OAuth after a 401. Another 401 there would hide what is wrong. */
const OAUTH_PATH = /^[^?]*\/\.well-known\/|^\/(register|authorize|token)(\?|$)/;

/** The hostname in a `Host` header or in an address, as a URL spells it. The list is empty if there is none. */
function hostnamesIn(host: string | undefined): string[] {
  const hostname = URL.parse(`http://${host ?? ""}`)?.hostname;
  return hostname === undefined ? [] : [hostname];
}

/** Gives the request's endpoint, or else answers the request with a refusal. */
async function admit(
  gate: Gate,
  localNames: string[],
  request: IncomingMessage,
  response: ServerResponse,
): Promise<Endpoint | undefined> {
  const { host, authorization } = request.headers;
  const requiresToken = await gate.requiresToken();
  // Checking the Host header stops DNS rebinding, where a web page points its own name at this machine. Such a page has
  // no token. So where a token is required, a proxy or a client may call the server by any name.
  const allowedNames = requiresToken ? [...localNames, ...hostnamesIn(host)] : localNames;
  if (!hostHeaderValidation(allowedNames)(request, response) || !originValidation(allowedNames)(request, response))
    return undefined;
  const verdict = requiresToken && OAUTH_PATH.test(request.url ?? "") ? NO_OAUTH : await gate.admit(authorization);
  if (verdict instanceof Endpoint) return verdict;
  await refuse(response, verdict);
  return undefined;
}

function listenError(address: string, port: number, cause: unknown): NoclobberError {
  const isPortProblem = failedWith(cause, "EADDRINUSE", "EACCES");
  const message = isPortProblem
    ? `Cannot listen on port ${port}: ${errorCode(cause)}. Choose another.`
    : `Cannot listen on ${address}: ${errorCode(cause)}. Give --host one of this machine's addresses.`;
  return new NoclobberError("cannot_access", message, { cause });
}

/** Starts listening. Call `checkAddress` on the address first. */
export async function serveHttp(options: ServeOptions, address: string, port: number): Promise<HttpServer> {
  const gate = await Gate.open(options);
  const localNames = [
    ...localhostAllowedHostnames(),
    ...(isLoopback(address) ? hostnamesIn(toUrlHostname(address)) : []),
  ];
  const server = createServer(async (request, response) => {
    try {
      const endpoint = await admit(gate, localNames, request, response);
      await endpoint?.handle(request, response);
    } catch (error) {
      log(`A request could not be served: ${errorMessage(error)}`);
      if (response.headersSent) response.destroy();
      else await refuse(response, STORE_UNAVAILABLE);
    }
  });
  await once(server.listen(port, address), "listening").catch(async (cause) => {
    await gate.close();
    throw listenError(address, port, cause);
  });
  return {
    url: `http://${toUrlHostname(address)}:${(server.address() as AddressInfo).port}/mcp`,
    async close() {
      await gate.close();
      server.close().closeAllConnections();
    },
  };
}
