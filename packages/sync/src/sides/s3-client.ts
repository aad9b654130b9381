import { createHash } from "node:crypto";
import { invalidSettingError } from "../errors.js";
import { encodePath, type Reply, send } from "./http.js";

/** Options of `s3`. */
export interface S3Options {
  /** For a server other than Amazon's. Default: `AWS_ENDPOINT_URL_S3`, or `AWS_ENDPOINT_URL`. */
  endpoint?: string | undefined;
  region?: string | undefined;
  accessKeyId?: string | undefined;
  secretAccessKey?: string | undefined;
  sessionToken?: string | undefined;
}

export interface S3Request {
  readonly query?: Record<string, string>;
  readonly headers?: Record<string, string>;
  readonly body?: Uint8Array;
}

/** Signed requests to one bucket. */
export class S3Client {
  readonly bucket: string;
  /** The bucket's URL, which ends with a slash. */
  readonly base: string;
  readonly #signing: { accessKeyId: string; secretAccessKey: string; region: string; sessionToken?: string };
  readonly #signingKeyCache = new Map<string, ArrayBuffer>();

  constructor(bucket: string, options: S3Options) {
    const { env } = process;
    const {
      accessKeyId = env.AWS_ACCESS_KEY_ID,
      secretAccessKey = env.AWS_SECRET_ACCESS_KEY,
      sessionToken = env.AWS_SESSION_TOKEN,
    } = options;
    const {
      region = env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1",
      endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL,
    } = options;
    if (!accessKeyId || !secretAccessKey)
      throw invalidSettingError("S3 needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
    if (!/^[\w-]+$/.test(region)) throw invalidSettingError("The S3 region must be a name such as us-east-1.");
    if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)))
      throw invalidSettingError("The S3 endpoint must be a URL that starts with http:// or https://.");
    const server = new URL(endpoint || `https://s3.${region}.amazonaws.com`);
    this.bucket = bucket;
    this.base = `${server.origin}${server.pathname.replace(/\/$/, "")}/${bucket}/`;
    this.#signing = { accessKeyId, secretAccessKey, region, ...(sessionToken ? { sessionToken } : {}) };
  }

  /**
   * Sends a signed request. The signature covers the body's hash, so the server refuses a body that was damaged on the
   * way.
   */
  async call(
    method: string,
    key: string,
    { query = {}, headers = {}, body = new Uint8Array() }: S3Request = {},
  ): Promise<Reply> {
    const { AwsV4Signer } = await import("aws4fetch");
    const parameters = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    const url = new URL(`${this.base}${encodePath(key)}${parameters.length > 0 ? "?" : ""}${parameters.join("&")}`);
    const headersWithHash = { ...headers, "x-amz-content-sha256": createHash("sha256").update(body).digest("hex") };
    const signed = await new AwsV4Signer({
      ...this.#signing,
      service: "s3",
      method,
      url: url.href,
      headers: headersWithHash,
      cache: this.#signingKeyCache,
    }).sign();
    return send({
      method,
      url,
      headers: { ...Object.fromEntries(signed.headers), "content-length": String(body.length) },
      body: [body],
    });
  }
}
