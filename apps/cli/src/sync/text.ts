// A sync's report, as lines for a terminal.
import type { Report } from "@noclobber/sync";
import { escapeControls } from "@noclobber/text";
import { colors } from "../terminal/output.js";

/** A real pass lists this many of each kind. A dry run lists all its actions. */
const MAX_ROWS_SHOWN = 20;

const SKIP_REASONS: Record<string, string> = {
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

/** The rows are not aligned in columns, because loading layout.ts takes a tenth as long as a whole pass. */
function renderSection(heading: string, rows: readonly string[][], maxRows = MAX_ROWS_SHOWN): string[] {
  if (rows.length === 0) return [];
  const more = rows.length > maxRows ? [`  and ${rows.length - maxRows} more, which --json lists`] : [];
  return [heading, ...rows.slice(0, maxRows).map((row) => `  ${escapeControls(row.join(": "))}`), ...more];
}

function describeAction(action: Report["actions"][number]): string[] {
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
  const earlierCopies = unresolved.filter((path) => !conflicts.some(({ copy }) => copy === path));
  let summary = actions.length === 0 ? "Already in sync." : counts;
  if (errors.length > 0) summary = colors.red(`Not finished: ${counts}`);
  return [
    ...renderSection(
      isDryRun ? "Would do:" : "Done:",
      actions.map(describeAction),
      isDryRun ? Infinity : MAX_ROWS_SHOWN,
    ),
    ...renderSection(
      colors.yellow("Conflicts. Both versions are kept; settle them with noclobber resolve:"),
      conflicts.map(({ path, copy }) => [path, copy]),
      Infinity,
    ),
    ...renderSection(
      colors.yellow("Conflict copies not yet resolved:"),
      earlierCopies.map((path) => [path]),
    ),
    ...renderSection(
      "Skipped:",
      skipped.map(({ path, side, reason }) => [path, `${SKIP_REASONS[reason] ?? reason} (${side})`]),
    ),
    ...renderSection(
      colors.yellow("Warnings:"),
      warnings.map((warning) => [warning]),
      Infinity,
    ),
    ...renderSection(
      colors.red("Errors:"),
      errors.map(({ path, code, message }) => [path, `${message} [${code}]`]),
    ),
    isDryRun ? `Dry run, so nothing was changed. ${summary}` : summary,
  ];
}
