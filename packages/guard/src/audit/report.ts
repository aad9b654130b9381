// Turns findings into the audit's report and its patch, by comparing them with the files as they are now.
import type { ClientName } from "../clients/client.js";
import { readContent } from "../disk.js";
import type { Agent } from "../events.js";
import { type Content, countLines, isHashOnly } from "../rule/content.js";
import { unifiedDiff } from "./diff.js";
import { isStillMissing, repairText } from "./repair.js";
import type { Replay } from "./replay.js";
import type { AuditFinding, SuspectReason } from "./review.js";

export interface Loss {
  readonly path: string;
  readonly lines: readonly string[];
  /** The lines that `lost_by` had removed, and that the overwrite brought back. */
  readonly revived_lines: readonly string[];
  readonly lost_by: Agent;
  readonly overwritten_by: Agent;
  readonly at: string;
  /** Whether the whole file was deleted. */
  readonly deleted: boolean;
  /** The first line of the command that did it, or `null` for a file tool. */
  readonly command: string | null;
  /** Whether the file still lacks the lines. It is `null` if the file cannot be read as text. */
  readonly still_missing: boolean | null;
  readonly transcripts: { readonly lost_by: string | null; readonly overwritten_by: string };
}

export interface Suspect extends Omit<Loss, "lost_by"> {
  readonly lost_by: Agent | null;
  readonly reason: SuspectReason;
}

export interface Coverage {
  readonly folder: string;
  /** Without the folder, `still_missing` goes by the last text in the transcripts. */
  readonly folder_exists: boolean;
  readonly transcripts: number;
  readonly clients: Readonly<Record<ClientName, number>>;
  readonly writes: number;
  readonly writes_not_followed: number;
  readonly commands_not_followed: number;
  readonly damaged_records: number;
  readonly unreadable: readonly { readonly path: string; readonly reason: string }[];
}

export interface AuditReport {
  readonly losses: readonly Loss[];
  readonly suspects: readonly Suspect[];
  readonly coverage: Coverage;
}

export interface Audit {
  readonly report: AuditReport;
  /** A diff that puts back the losses that are still missing, and the files that it has to leave out. */
  patch(): { text: string; skipped: string[] };
}

export function buildAudit(replay: Replay, coverage: Coverage): Audit {
  const { scope } = replay;
  const contentNow = (path: string): Content | undefined => {
    if (!coverage.folder_exists) return replay.files.get(path)?.text;
    try {
      return readContent(path);
    } catch {
      return undefined;
    }
  };
  const byPath = new Map<string, AuditFinding[]>();
  for (const finding of replay.findings) {
    const findings = byPath.get(finding.path) ?? [];
    findings.push(finding);
    byPath.set(finding.path, findings);
  }

  const losses: Loss[] = [];
  const suspects: Suspect[] = [];
  for (const [path, findings] of byPath) {
    const content = contentNow(path);
    const counts = content === undefined || isHashOnly(content) ? undefined : countLines(content);
    for (const finding of findings) {
      const { lines, revived, author, agent, at, deleted, command, transcript, suspectReason } = finding;
      const record = {
        path: scope.reportedPath(path),
        lines,
        revived_lines: revived,
        lost_by: author?.agent ?? null,
        overwritten_by: agent,
        at: new Date(at).toISOString(),
        deleted,
        command,
        still_missing: counts ? isStillMissing(finding, counts) : null,
        transcripts: { lost_by: author?.transcript ?? null, overwritten_by: transcript },
      };
      if (author && suspectReason === undefined) losses.push({ ...record, lost_by: author.agent });
      else suspects.push({ ...record, reason: suspectReason ?? "unknown_author" });
    }
  }

  const patch = (): { text: string; skipped: string[] } => {
    const diffs: string[] = [];
    const skipped: string[] = [];
    for (const [path, findings] of byPath) {
      const lost = findings.filter(({ suspectReason }) => suspectReason === undefined);
      if (lost.length === 0) continue;
      const content = coverage.folder_exists && scope.contains(path) ? contentNow(path) : undefined;
      if (content === undefined || isHashOnly(content)) {
        skipped.push(scope.reportedPath(path));
        continue;
      }
      let text = content ?? "";
      for (const finding of lost) if (isStillMissing(finding, countLines(text))) text = repairText(text, finding);
      diffs.push(unifiedDiff(scope.reportedPath(path), content, text));
    }
    return { text: diffs.join(""), skipped };
  };
  const byTime = (left: { at: string }, right: { at: string }): number => Date.parse(left.at) - Date.parse(right.at);
  return { report: { losses: losses.sort(byTime), suspects: suspects.sort(byTime), coverage }, patch };
}
