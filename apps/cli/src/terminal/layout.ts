// Paragraphs and tables. This file is slow to load, because its libraries have tables of character widths.
import { escapeControls } from "@noclobber/text";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

const MAX_COLUMNS = 110;

/** Untrusted text as indented lines. It is wrapped on a terminal only, so that a pipe gets whole sentences. */
export function paragraph(text: string, indent = 0): string {
  const { isTTY, columns } = process.stdout;
  const safe = escapeControls(text);
  const wrapped = isTTY && columns > indent ? wrapAnsi(safe, Math.min(columns, MAX_COLUMNS) - indent) : safe;
  return wrapped.replace(/^/gm, " ".repeat(indent));
}

/** Rows of untrusted text, with each column but the last padded to its widest cell. */
export function alignColumns(rows: readonly (readonly string[])[]): string[][] {
  const safe = rows.map((row) => row.map(escapeControls));
  const widths: number[] = [];
  for (const row of safe) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  }
  return safe.map((row) =>
    row.map((cell, column) =>
      column === row.length - 1 ? cell : cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell)),
    ),
  );
}

export function table(rows: readonly (readonly string[])[], indent: number): string[] {
  return alignColumns(rows).map((row) => " ".repeat(indent) + row.join("  "));
}
