// The parsed flags of `noclobber token`.

export interface TokenFlags {
  store?: string;
  json?: boolean;
}

export interface CreateFlags extends TokenFlags {
  agent: string;
  scope?: string;
  readOnly?: boolean;
}
