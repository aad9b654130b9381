// How a text is saved, as against what it says: its BOM, its line ends and its last newline. These are merged apart
// from the lines, so that an editor or a model that changes only them does not clash with every edit.
import { splitLines } from "./diff.js";

const BOM = "\ufeff";

/** The three texts of a merge. */
export interface Versions<T> {
  readonly base: T;
  readonly ours: T;
  readonly theirs: T;
}

/** The texts as plain lines, and the way to save the merged text as the sides would have it. */
export interface Normalized {
  readonly lines: Versions<string[]>;
  restore(merged: string): string;
}

function mapVersions<From, To>({ base, ours, theirs }: Versions<From>, change: (version: From) => To): Versions<To> {
  return { base: change(base), ours: change(ours), theirs: change(theirs) };
}

/** Merges one value three ways: the side that changed it wins. */
function mergeValue<T>({ base, ours, theirs }: Versions<T>): T {
  return ours === base ? theirs : ours;
}

/** A text's line end, or undefined if it has none. */
function lineEndOf(text: string): "\n" | "\r\n" | "mixed" | undefined {
  const hasBareNewline = /(?<!\r)\n/.test(text);
  if (text.includes("\r\n")) return hasBareNewline ? "mixed" : "\r\n";
  return hasBareNewline ? "\n" : undefined;
}

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(BOM.length) : text;
}

function lacksLastNewline(text: string): boolean {
  return text !== "" && !text.endsWith("\n");
}

export function normalize(texts: Versions<string>): Normalized {
  const bom = mergeValue(mapVersions(texts, (text) => text.startsWith(BOM))) ? BOM : "";
  const bodies = mapVersions(texts, withoutBom);
  const dropsLastNewline = mergeValue(mapVersions(bodies, lacksLastNewline));
  const ends = mapVersions(bodies, lineEndOf);
  // Where a text mixes line ends, each line keeps its own.
  const isMixed = Object.values(ends).includes("mixed");
  const usesCrlf = !isMixed && mergeValue(mapVersions(ends, (end) => end ?? ends.base)) === "\r\n";

  return {
    lines: mapVersions(bodies, (body) => {
      const text = isMixed ? body : body.replaceAll("\r\n", "\n");
      return splitLines(lacksLastNewline(text) ? `${text}\n` : text);
    }),
    restore(merged) {
      // An empty last line is nothing but its newline, so it keeps that.
      const text = dropsLastNewline ? merged.replace(/(?<=[^\r\n])\r?\n$/, "") : merged;
      return bom + (usesCrlf ? text.replaceAll("\n", "\r\n") : text);
    },
  };
}
