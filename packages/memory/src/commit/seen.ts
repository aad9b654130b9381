import type { Query } from "@noclobber/epoch-index/internal";
import type { Range } from "../keys.js";

/** What would have changed a search's hits. */
export interface SeenSearch {
  readonly query: string;
  readonly range: Range;
  /** Any row that matches this. */
  readonly text: Query | null;
  /** Any row with at least this cosine to the vector. */
  readonly near: { readonly vector: Float32Array; readonly generation: number; readonly least: number } | null;
}

/** All that a transaction's answer may rest on. */
export interface Seen {
  /** The commit of each key's version, or 0 if it had none. */
  readonly keys: Map<string, number>;
  readonly ranges: Range[];
  readonly searches: SeenSearch[];
}

export function nothingSeen(): Seen {
  return { keys: new Map(), ranges: [], searches: [] };
}

export function isBlind({ keys, ranges, searches }: Seen): boolean {
  return keys.size + ranges.length + searches.length === 0;
}
