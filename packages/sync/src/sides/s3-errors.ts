// Explains an S3 server's refusal by its error code, since one status has many causes: a 400 can be a timeout or an
// expired token.
import type { ErrorCode, NoclobberError } from "../errors.js";
import { type Reply, serverError, statusError } from "./http.js";

interface Explanation {
  readonly code: ErrorCode;
  readonly advice: string;
}

const BUSY: Explanation = { code: "remote_busy", advice: "Sync again later." };
const BAD_TOKEN: Explanation = {
  code: "permission_denied",
  advice: "The session token has expired, or is not valid. Get new credentials, and start sync again with them.",
};

const EXPLANATIONS: Readonly<Record<string, Explanation>> = {
  RequestTimeout: BUSY,
  IncompleteBody: BUSY,
  OperationAborted: BUSY,
  ExpiredToken: BAD_TOKEN,
  InvalidToken: BAD_TOKEN,
  TokenRefreshRequired: BAD_TOKEN,
  RequestTimeTooSkewed: {
    code: "permission_denied",
    advice: "This machine's clock is too far from the server's. Set it right.",
  },
  NoSuchBucket: { code: "remote_error", advice: "There is no such bucket. Check its name, or create it." },
  EntityTooLarge: {
    code: "remote_error",
    advice: "The file is larger than the server takes. Raise its limit, or exclude the file.",
  },
  NotImplemented: { code: "remote_error", advice: "It does not support a part of that request." },
};

export function parseErrorCode(xml: string): string | undefined {
  return /<Error>.*?<Code>(\w+)</s.exec(xml)?.[1];
}

/** `xml` is the reply's body. Some requests fail in the body of a reply that began as 200. */
export function s3Error(request: string, { status, headers }: Reply, xml: string): NoclobberError {
  const code = parseErrorCode(xml);
  if (status === 301 || code === "AuthorizationHeaderMalformed") {
    const region = String(headers["x-amz-bucket-region"] ?? /<Region>(.*?)</.exec(xml)?.[1] ?? "");
    const advice = /^[\w-]+$/.test(region)
      ? `The bucket is in the region ${region}. Set AWS_REGION to that.`
      : "The bucket is in another region. Set AWS_REGION to its own.";
    return serverError("remote_error", request, status, code, advice);
  }
  const explanation = code !== undefined && Object.hasOwn(EXPLANATIONS, code) ? EXPLANATIONS[code] : undefined;
  if (explanation !== undefined) return serverError(explanation.code, request, status, code, explanation.advice);
  return statusError(request, status < 300 ? 500 : status, code);
}
