// What to do about an embedding provider's error. It goes by the fields that our endpoint's errors, the OpenAI
// client's and the AI SDK's have.
import { setTimeout } from "node:timers/promises";

interface ProviderError {
  readonly message?: string;
  readonly status?: number;
  readonly statusCode?: number;
  readonly headers?: Headers | Record<string, string>;
  readonly responseHeaders?: Record<string, string>;
  readonly isRetryable?: boolean;
}

/** A provider that says when to come back is given more tries than one that may simply be down. */
const MAX_RETRIES_WITH_RETRY_AFTER = 6;
const MAX_RETRIES_WITH_BACKOFF = 3;
const FIRST_BACKOFF_MS = 250;
/** Rate limits go by the minute. A longer wait is for a quota, which no caller should sit out. */
const MAX_WAIT_MS = 65_000;

/** Providers agree on no status for an input that is too large, and llama.cpp even answers 500. */
const TOO_LARGE_STATUSES = [400, 422, 500];
const TOO_LARGE_MESSAGE =
  /too (large|long|big|many)|tokens|batch|context (length|size)|maximum|at most|(larger|longer) than/i;

function httpStatus({ status, statusCode }: ProviderError): number {
  return status ?? statusCode ?? 0;
}

/** Whether the provider objects to the number of texts, or to their length. */
export function isTooLarge(error: unknown): boolean {
  const failure: ProviderError = Object(error);
  const status = httpStatus(failure);
  return status === 413 || (TOO_LARGE_STATUSES.includes(status) && TOO_LARGE_MESSAGE.test(failure.message ?? ""));
}

/** The wait that the provider asks for, in milliseconds. `Retry-After` is in seconds, or is a date. */
function retryAfterMs({ headers, responseHeaders }: ProviderError): number | null {
  const fields = headers ?? responseHeaders;
  const value = typeof fields?.get === "function" ? fields.get("retry-after") : Object(fields)["retry-after"];
  if (!value) return null;
  const wait = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000;
  return Number.isNaN(wait) ? null : Math.max(wait, 0);
}

/** How long to wait before the next try, or null to give up. */
function retryDelayMs(error: unknown, retries: number): number | null {
  const failure: ProviderError = Object(error);
  const status = httpStatus(failure);
  const isTemporary = failure.isRetryable === true || status === 408 || status === 429 || status >= 500;
  if (!isTemporary || isTooLarge(error)) return null;
  const requested = retryAfterMs(failure);
  if (requested !== null) return retries < MAX_RETRIES_WITH_RETRY_AFTER && requested <= MAX_WAIT_MS ? requested : null;
  return retries < MAX_RETRIES_WITH_BACKOFF ? FIRST_BACKOFF_MS * 2 ** retries : null;
}

/** Calls again after a rate limit or a server's error. */
export async function withRetries<Value>(call: () => Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  for (let retries = 0; ; retries++) {
    try {
      return await call();
    } catch (error) {
      const wait = retryDelayMs(error, retries);
      if (wait === null) throw error;
      await setTimeout(wait, null, { signal });
    }
  }
}
