import type { Report } from "@noclobber/sync";
import { escapeControls } from "@noclobber/text";
import { colors } from "../terminal/output.js";

/** A real pass lists this many of each kind. A dry run lists all its actions. */
const SHOWN = 20;
const UNITS = ["B", "kB", "MB", "GB", "TB"];

const REASONS: Record<string, string> = {
  symlink: "a symbolic link",
  not_a_file: "not a regular file",
  git_folder: "git's own folder, which would corrupt if copied piecemeal",
  database_in_use: "a SQLite database in use",
  may_hold_hidden_files: "not removed, since it may hold files that the server does not list",
  name_clash: "its name differs from another's only in case or accents",
  name_reserved: "Windows cannot hold its name",
  name_too_long: "its name is too long",
  name_unsafe: "its name would lead out of the folder",
  name_not_utf8: "its name is not UTF-8",
};

export function size(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${UNITS[power]}`;
}

/** Not in columns: to load what measures text takes a tenth as long as a whole pass. */
function section(heading: string, rows: readonly string[][], most = SHOWN): string[] {
  if (rows.length === 0) return [];
  const more = rows.length > most ? [`  and ${rows.length - most} more, which --json lists`] : [];
  return [heading, ...rows.slice(0, most).map((row) => `  ${escapeControls(row.join(": "))}`), ...more];
}

function rowOf(action: Report["actions"][number]): string[] {
  if (action.type === "copy") return [action.side === "remote" ? "upload" : "download", action.path];
  if (action.type === "merge") return ["merge", action.path];
  if (action.type === "chmod" && action.mode !== undefined)
    return [`chmod ${action.mode.toString(8)} (${action.side})`, action.path];
  return [
    `${action.type.replace("_", " ")} (${action.side})`,
    "to" in action ? `${action.path} → ${action.to}` : action.path,
  ];
}

export function renderReport(
  { uploaded, downloaded, moved, deleted, merged, conflicts, unresolved, skipped, warnings, errors, actions }: Report,
  isDryRun: boolean,
): string[] {
  const counts = `${uploaded} uploaded, ${downloaded} downloaded, ${moved} moved, ${deleted} deleted${merged > 0 ? `, ${merged} merged` : ""}.`;
  const older = unresolved.filter((path) => !conflicts.some(({ copy }) => copy === path));
  const summary =
    errors.length > 0 ? colors.red(`Not finished: ${counts}`) : actions.length === 0 ? "Already in sync." : counts;
  return [
    ...section(isDryRun ? "Would do:" : "Done:", actions.map(rowOf), isDryRun ? Infinity : SHOWN),
    ...section(
      colors.yellow("Conflicts. Both versions are kept; settle them with noclobber resolve:"),
      conflicts.map(({ path, copy }) => [path, copy]),
      Infinity,
    ),
    ...section(
      colors.yellow("Conflict copies not yet resolved:"),
      older.map((path) => [path]),
    ),
    ...section(
      "Skipped:",
      skipped.map(({ path, side, reason }) => [path, `${REASONS[reason] ?? reason} (${side})`]),
    ),
    ...section(
      colors.yellow("Warnings:"),
      warnings.map((warning) => [warning]),
      Infinity,
    ),
    ...section(
      colors.red("Errors:"),
      errors.map(({ path, code, message }) => [path, `${message} [${code}]`]),
    ),
    isDryRun ? `Dry run, so nothing was changed. ${summary}` : summary,
  ];
}
