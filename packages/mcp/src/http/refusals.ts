// The answers to requests that are not let in. Their text is fixed, so that no secret or name can end up in one.
import type { ServerResponse } from "node:http";

/** The body has the shape of an OAuth error, since that is what clients parse and show to their user. */
export interface Refusal {
  readonly status: number;
  readonly error: string;
  readonly description: string;
  /** The `WWW-Authenticate` header. It names no `resource_metadata`, which would start a client's OAuth flow. */
  readonly challenge?: string;
}

const ADVICE = "Get one with `noclobber token create`, and send it in the header `Authorization: Bearer TOKEN`.";
const CHALLENGE = 'Bearer realm="noclobber"';

export const MISSING_TOKEN: Refusal = {
  status: 401,
  error: "invalid_request",
  description: `This server needs a token, and has no OAuth login. ${ADVICE}`,
  challenge: CHALLENGE,
};

export const INVALID_TOKEN: Refusal = {
  status: 401,
  error: "invalid_token",
  description: `The token has been revoked, or is not one of this server's. There is no OAuth login. ${ADVICE}`,
  challenge: `${CHALLENGE}, error="invalid_token"`,
};

export const OTHER_SCOPE: Refusal = {
  status: 403,
  error: "access_denied",
  description: "This server was started with --scope, and takes only tokens that were created with the same --scope.",
};

export const NO_OAUTH: Refusal = {
  status: 404,
  error: "invalid_request",
  description: `This server has no OAuth login. It needs a valid token. ${ADVICE}`,
};

export const STORE_UNAVAILABLE: Refusal = {
  status: 503,
  error: "temporarily_unavailable",
  description: "Nothing was done, because the server cannot read its store to check access. Try again.",
};

export function refusalResponse({ status, error, description, challenge }: Refusal): Response {
  const headers = { "cache-control": "no-store", ...(challenge && { "www-authenticate": challenge }) };
  return Response.json({ error, error_description: description }, { status, headers });
}

/** Answers without reading the request's body. */
export async function refuse(response: ServerResponse, refusal: Refusal): Promise<void> {
  const answer = refusalResponse(refusal);
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
}
