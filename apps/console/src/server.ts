// Calls to the process that serves the page.
import { errorCode, errorMessage, isRecord, NoclobberError } from "@noclobber/errors";
import type { AnswerOf, CallName, RequestOf } from "./api.js";

const SECRET = new URLSearchParams(location.search).get("secret") ?? "";

/** Calls the server. It rejects with the server's own error, or with the code `no_answer` if the server cannot be reached. */
export async function call<Name extends CallName>(
  name: Name,
  request: RequestOf<Name> & { scope: string | undefined },
  signal: AbortSignal | null = null,
): Promise<AnswerOf<Name>> {
  let response: Response;
  let body: unknown;
  try {
    response = await fetch(`/api/${name}`, {
      method: "POST",
      headers: { authorization: `Bearer ${SECRET}`, "content-type": "application/json" },
      body: JSON.stringify(request),
      signal,
    });
    body = await response.json();
  } catch (cause) {
    throw new NoclobberError("no_answer", "noclobber ui does not answer. Is it still running?", { cause });
  }
  // The server ships with the page, and is compiled against the same types.
  if (response.ok) return body as AnswerOf<Name>;
  const error = isRecord(body) ? body.error : undefined;
  throw new NoclobberError(errorCode(error), errorMessage(error));
}
