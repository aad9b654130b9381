// Times, sizes and lines of files, as the commands show them. Unlike layout.ts, this is quick to load.
import { escapeControls, truncate } from "@noclobber/text";

const MS_PER_MINUTE = 60_000;
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];
const MAX_PREVIEW_CHARS = 160;

/** A time in the local zone, to the second: 2026-03-01 14:05:09. */
export function formatLocalTime(time: string | number): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * MS_PER_MINUTE);
  if (Number.isNaN(shifted.getTime())) return "Invalid Date";
  return shifted
    .toISOString()
    .replace("T", " ")
    .replace(/\.\d+Z$/, "");
}

/** A size in decimal units, such as "1.5 MB". */
export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

/** A line of a user's file, shortened and made safe for a terminal. */
export function previewLine(line: string): string {
  return escapeControls(truncate(line.replaceAll("\t", "  "), MAX_PREVIEW_CHARS));
}

/** Escapes the control characters in a text, but keeps its tabs and line feeds. */
export function escapeKeepingLayout(text: string): string {
  return text.replace(/[^\t\n]+/g, escapeControls);
}
