// How a request is read, in either generation of the protocol.
import { log } from "../log.js";

const MAX_BODY_BYTES = 2 ** 22;

export const HANDLER_OPTIONS = {
  maxRequestBodySize: MAX_BODY_BYTES,
  onerror: ({ message }: Error): void => log(message),
};

/** The value of `?agent=`, or the empty string. */
export function agentNameInUrl(request: Request | undefined): string {
  return (request && new URL(request.url).searchParams.get("agent")) ?? "";
}
