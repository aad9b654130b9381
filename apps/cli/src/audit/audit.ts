import { audit } from "@noclobber/guard/internal";
import { openDatabase } from "@noclobber/sqlite";
import { pluralize } from "@noclobber/text";
import { EXIT, type ExitCode } from "../errors.js";
import { escapeKeepingLayout } from "../terminal/format.js";
import { printJson, printLines, printWarning } from "../terminal/output.js";
import { type ProgressBar, startProgress } from "../terminal/progress.js";
import type { AuditFlags } from "./flags.js";
import { renderAudit } from "./text.js";

type AuditResult = ReturnType<typeof audit>;

export function runAudit(folder: string, flags: AuditFlags): ExitCode {
  const result = auditWithProgress(folder, flags.since);
  if (flags.json) printJson(result.report);
  else if (flags.patch) printPatch(result);
  else printLines(renderAudit(result.report, flags.since));
  return result.report.losses.length > 0 ? EXIT.bad : EXIT.good;
}

function auditWithProgress(folder: string, since: number | undefined): AuditResult {
  let progress: ProgressBar | undefined;
  const onProgress = (bytesRead: number, totalBytes: number): void => {
    progress ??= startProgress(totalBytes, "reading transcripts");
    progress.update(bytesRead);
  };
  try {
    return audit({ folder, since, env: process.env, openDatabase, onProgress });
  } finally {
    progress?.stop();
  }
}

function printPatch({ report, patch }: AuditResult): void {
  const { text, skipped } = patch();
  // A pipe or a file gets the exact bytes. A terminal gets no control characters from a transcript.
  process.stdout.write(process.stdout.isTTY ? escapeKeepingLayout(text) : text);
  for (const path of skipped) printWarning(`The patch leaves out ${path}, which is not a text file in the folder.`);
  if (text === "" && skipped.length === 0)
    printWarning("The patch is empty: no loss was found whose lines are still missing.");
  if (report.suspects.length > 0)
    printWarning(`The patch leaves out ${pluralize(report.suspects.length, "suspect")}, which noclobber audit lists.`);
}
