// The parsed flags of `noclobber ui`.

export interface UiFlags {
  store?: string;
  scope?: string;
  embedUrl?: string;
  embedModel?: string;
  port?: number;
  json?: boolean;
}
