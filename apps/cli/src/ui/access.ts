// Who may use the server. Any web page in the user's browser can send requests to loopback, and so can other users.
import { createHash, timingSafeEqual } from "node:crypto";
import { NoclobberError } from "@noclobber/errors";
import type { MiddlewareHandler } from "hono";

/** Any port is allowed, since an SSH tunnel may have another at its near end. DNS rebinding needs a foreign name. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/** Compares in constant time. Hashing first gives both sides the same length. */
function isSameSecret(given: string, secret: string): boolean {
  const sha256 = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(sha256(given), sha256(secret));
}

/** The document takes the secret from its address. Calls send it as a bearer token, which no form or link can add. */
export function checkAccess(secret: string): MiddlewareHandler {
  return ({ req: request }, next) => {
    const host = request.header("host") ?? "";
    const origin = request.header("origin");
    if (!LOOPBACK_HOST.test(host) || (origin !== undefined && origin !== `http://${host}`))
      throw new NoclobberError("forbidden", "noclobber ui answers only its own page, at the address that it printed.");
    const bearerToken = request.header("authorization")?.slice("Bearer ".length);
    const given = request.path === "/" ? request.query("secret") : bearerToken;
    if (!isSameSecret(given ?? "", secret))
      throw new NoclobberError(
        "unauthorized",
        "The secret is missing or out of date. Open the whole address that noclobber ui printed when it last started.",
      );
    return next();
  };
}
