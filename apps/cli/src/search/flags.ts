// The parsed flags of `noclobber index` and `search`.

/** The subcommands of `noclobber index`. */
export const INDEX_ACTIONS = ["build", "update", "promote", "rollback", "status"] as const;
export type IndexAction = (typeof INDEX_ACTIONS)[number];

export interface IndexFlags {
  json?: boolean;
  watch?: boolean;
  promote?: boolean;
  ignore?: boolean;
}

export interface SearchFlags {
  in?: string[];
  allLines?: boolean;
  names?: boolean;
  foldAccents?: boolean;
  update: boolean;
  json?: boolean;
  wholeWord?: boolean;
  ranked?: boolean;
  lang?: string;
  pathGlob?: string;
  kind?: string;
  category?: string;
  limit?: number;
  cursor?: string;
}
