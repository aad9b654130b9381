// What `noclobber index` and `search` print on a terminal.

import { join } from "node:path";
import type { Hit, Page, Report, SearchOptions, Status } from "@noclobber/epoch-index";
import { isRecord } from "@noclobber/errors";
import { escapeControls, pluralize, shellQuote } from "@noclobber/text";
import { table } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";

/** Why a file is not searched, or is searched only in part. */
const REASONS: Record<string, string> = {
  binary: "binary, or UTF-16",
  too_large: "too large",
  symlink: "a symbolic link",
  not_a_file: "not a regular file",
  unreadable: "cannot be read",
  not_nfc: "some accents are stored apart from their letters, and are found only if typed so",
  not_utf8: "not UTF-8, so only its ASCII text is found",
};

export function renderChanges({ generation, documents, added, changed, removed }: Report, isNew: boolean): string {
  if (isNew) return `Indexed ${pluralize(documents, "file")} as generation ${generation}.`;
  return `${added} added, ${changed} changed, ${removed} removed. The index has ${pluralize(documents, "file")}.`;
}

/** Lists up to `limit` of the files that are skipped, and as many of those that may be garbled. */
export function renderNotes({ skipped, warnings }: Report | Status, limit: number): string[] {
  return Object.entries({ "Not searched": skipped, "Searched in part": warnings }).flatMap(([heading, notes]) => {
    if (notes.length === 0) return [];
    const rows = notes.slice(0, limit).map(({ path, reason }) => [path, REASONS[reason] ?? reason]);
    const more = notes.length > limit ? " To list them all, run: noclobber index status" : "";
    return [`${heading}: ${pluralize(notes.length, "file")}.${more}`, ...table(rows, 2)];
  });
}

export function renderStatus({ epoch, indexed_at, documents, generations }: Status): string[] {
  const rows = generations.map(({ id, role, built_at, settings }) => {
    const details: string[] = [];
    if (built_at) details.push(`built ${built_at}`);
    if (isRecord(settings) && settings.ignore === false) details.push("--no-ignore");
    return [`generation ${id}`, role, details.join(" ")];
  });
  const summary =
    indexed_at === null
      ? "No generation is active."
      : `${pluralize(documents, "file")}, as of ${indexed_at}. Epoch ${epoch}.`;
  return [escapeControls(summary), ...table(rows, 2)];
}

function renderLine(file: string, { line, snippet, highlights }: Pick<Hit, "line" | "snippet" | "highlights">): string {
  // Cut at both ends of each highlight, the snippet falls into parts of which every second one is a match.
  const cuts = [0, ...highlights.flat(), snippet.length];
  const parts = cuts.slice(1).map((end, index) => {
    const part = escapeControls(snippet.slice(cuts[index], end).replaceAll("\t", " "));
    return index % 2 === 1 ? colors.bold(colors.red(part)) : part;
  });
  return `${file}:${colors.green(line)}: ${parts.join("")}`;
}

/** A file that matches only by its name is shown as its path alone. */
export function renderHit(hit: Hit, folder: string): string[] {
  const file = colors.magenta(escapeControls(join(folder, hit.path)));
  if (hit.in_name && hit.highlights.length === 0) return [file];
  return (hit.lines ?? [hit]).map((line) => renderLine(file, line));
}

function renderHiddenLines(hits: readonly Hit[]): string[] {
  const counts = hits.map(({ more_lines = 0 }) => more_lines).filter((more) => more > 0);
  const total = counts.reduce((sum, more) => sum + more, 0);
  if (total === 0) return [];
  return [
    `Not shown: ${pluralize(total, "more matching line")} in ${pluralize(counts.length, "file")}. To see every line, add: --all-lines\n`,
  ];
}

export function scanWarning(folder: string, reason: NonNullable<Page["reason"]>): string {
  const remedy =
    reason === "missing" || reason === "corrupt"
      ? ` To be quicker, run: noclobber index build ${shellQuote(folder)}`
      : "";
  return `The index of ${folder} is ${reason}, so the files themselves were read.${remedy}`;
}

/** What goes to stderr, so that a pipe gets hits alone. */
export function renderFooter(
  { hits, next_cursor, cursor_verified }: Page,
  query: string,
  { ranked, lines }: SearchOptions,
): string[] {
  const hint = !ranked && /\S\s+\S/.test(query) ? " To find these words in any order, add --ranked." : "";
  return [
    ...(hits.length === 0 ? [`Nothing matches.${hint}\n`] : []),
    ...(lines === "all" ? [] : renderHiddenLines(hits)),
    ...(cursor_verified ? [] : ["The cursor could not be checked, so this page may repeat or skip hits.\n"]),
    ...(next_cursor === null ? [] : [`For the next page, add: --cursor ${shellQuote(next_cursor)}\n`]),
  ];
}
