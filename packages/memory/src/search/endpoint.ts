// The embedder behind `--embed-url`.
import { truncate } from "@noclobber/text";
import { invalidValue } from "../errors.js";
import type { Embed } from "./embedder.js";

const TIMEOUT_MS = 120_000;
const MAX_SHOWN_BODY_CHARS = 300;
/** The codes of a connection that the server closed, as it does with an idle one. */
const DROPPED_CONNECTION_CODES = ["ECONNRESET", "UND_ERR_SOCKET"];

/**
 * Embeds through an OpenAI-compatible endpoint. `url` is its base, such as `http://localhost:11434/v1`, or its full
 * URL.
 */
export function endpointEmbedder(url: string, model: string, apiKey: string | undefined): Embed {
  const endpoint = URL.parse(url);
  if (endpoint === null || !/^https?:$/.test(endpoint.protocol) || endpoint.username || endpoint.password)
    throw invalidValue(
      "invalid_option",
      "The embedding endpoint",
      "an http or https URL with no password",
      url.replace(/\/\/.*@/, "//…@"),
    );
  endpoint.pathname = `${endpoint.pathname.replace(/(\/embeddings)?\/?$/, "")}/embeddings`;
  const shownUrl = endpoint.origin + endpoint.pathname;
  return async (input, { signal }) => {
    const response = await fetch(endpoint, {
      method: "POST",
      headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify({ model, input }),
      // Users' text goes to the address that they gave, and no other.
      redirect: "error",
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
    }).catch((error) => {
      const { code, message } = error.cause ?? error;
      throw Object.assign(new Error(`cannot reach ${shownUrl}: ${message}.`), {
        isRetryable: DROPPED_CONNECTION_CODES.includes(code),
      });
    });
    if (!response.ok) {
      const { status, headers } = response;
      const message = `${shownUrl} answered ${status}: ${truncate(await response.text(), MAX_SHOWN_BODY_CHARS)}`;
      throw Object.assign(new Error(message), { status, headers });
    }
    const { data } = Object(await response.json().catch(() => null));
    if (!Array.isArray(data)) throw new Error(`${shownUrl} did not answer with a list of embeddings.`);
    return data.toSorted((a, b) => a?.index - b?.index).map((entry) => entry?.embedding);
  };
}
