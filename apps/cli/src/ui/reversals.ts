// Undo and restore. Each is previewed first, and is applied only while it would still do just what the preview showed.
import { createHash } from "node:crypto";
import { hasCode, NoclobberError } from "@noclobber/errors";
import type { Memory } from "@noclobber/memory";
import { restoreVersion, type Undo, type UndoTarget, undo } from "@noclobber/memory/internal";
import { pluralize } from "@noclobber/text";
import type { AnswerOf, Preview, RequestOf, Reversal, Tally } from "@noclobber-apps/console/api";
import { describeKeyChange } from "./difference.js";

/** A preview shows the differences of this many keys, and counts the rest. */
const MAX_CHANGES = 200;

interface Plan {
  readonly preview: Preview;
  /** Applies the plan. Under its lock, the memory checks again that this undoes nothing beyond the plan. */
  apply(): Promise<{ op: string | null }>;
}

/** The parts are hashed one by one, since together their values can be longer than any string. */
function hashParts(parts: readonly unknown[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(JSON.stringify(part));
  return hash.digest("base64url");
}

function tally<Name>(names: readonly Name[]): Tally<Name> {
  const counts = new Map<Name, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return Array.from(counts, ([name, count]) => ({ name, count }));
}

function listCaveats({ not_revived, still_cancelled_effects, pruned_through }: Undo, target: UndoTarget): string[] {
  const caveats: string[] = [];
  if (not_revived !== undefined)
    caveats.push(
      `It cannot bring back ${pluralize(not_revived.length, "commit")} that read what another undo took out.`,
    );
  if (still_cancelled_effects.length > 0)
    caveats.push(`It does not bring back ${pluralize(still_cancelled_effects.length, "cancelled effect")}.`);
  if ("by" in target && pruned_through > 0)
    caveats.push("The oldest history has been pruned, and what the agent wrote in that time stays.");
  return caveats;
}

async function planUndo(memory: Memory, target: UndoTarget, keepsReaders: boolean): Promise<Plan> {
  const others = keepsReaders ? "keep" : "undo";
  const report = await undo(memory, target, { dryRun: true, others });
  const { ops, kept, restored, cancelled_effects, sent_effects } = report;
  const tallyAgents = (commits: Undo["kept"]): Preview["undone"] => tally(commits.map(({ agent }) => agent));
  const summary = {
    undone: tallyAgents(ops.filter(({ action, is_asked }) => action === "undo" && is_asked)),
    revived: tallyAgents(ops.filter(({ action }) => action === "revive")),
    readers: tallyAgents([...kept, ...ops.filter(({ is_asked }) => !is_asked)]),
    cancelled_effects: tally(cancelled_effects.map(({ name }) => name)),
    sent_effects: tally(sent_effects.map(({ name }) => name)),
    caveats: listCaveats(report, target),
  };
  return {
    preview: {
      ...summary,
      fingerprint: hashParts([summary, ...ops, ...restored]),
      changes: restored.slice(0, MAX_CHANGES).map((change) => describeKeyChange(change)),
      change_count: restored.length,
    },
    apply: () => undo(memory, target, { others, ifOps: ops.map(({ op }) => op) }),
  };
}

async function planRestore(memory: Memory, key: string, version: number): Promise<Plan> {
  const report = await restoreVersion(memory, key, version, { dryRun: true });
  return {
    preview: {
      fingerprint: hashParts([report]),
      undone: [],
      revived: [],
      readers: [],
      changes: [describeKeyChange(report)],
      change_count: 1,
      cancelled_effects: [],
      sent_effects: [],
      caveats: report.expires_at === undefined ? [] : [`The restored value expires at ${report.expires_at}.`],
    },
    apply: () => restoreVersion(memory, key, version, { ifVersion: report.current_version }),
  };
}

function planReversal(memory: Memory, reversal: Reversal): Promise<Plan> {
  if (reversal.kind === "version") return planRestore(memory, reversal.key, reversal.version);
  const target = reversal.kind === "op" ? { op: reversal.op } : { by: reversal.agent, since: reversal.since };
  return planUndo(memory, target, reversal.keeps_readers);
}

function stalePreviewError(cause?: unknown): NoclobberError {
  const message = "Nothing was done, because the memory has changed since the preview.";
  return new NoclobberError("stale_preview", message, { cause });
}

export async function previewReversal(memory: Memory, reversal: Reversal): Promise<Preview> {
  const plan = await planReversal(memory, reversal);
  return plan.preview;
}

export async function applyReversal(
  memory: Memory,
  { reversal, fingerprint }: RequestOf<"apply">,
): Promise<AnswerOf<"apply">> {
  try {
    const plan = await planReversal(memory, reversal);
    if (plan.preview.fingerprint !== fingerprint) throw stalePreviewError();
    const { op } = await plan.apply();
    return { op };
  } catch (error) {
    if (hasCode(error, "embedding_required"))
      throw new NoclobberError(
        error.code,
        "Nothing was done: the store has vectors, so restored text has to be embedded. Start noclobber ui with --embed-url and --embed-model.",
      );
    // The preview met none of these, so each means that someone has committed since.
    throw hasCode(error, "cannot_retract", "conflict", "not_found") ? stalePreviewError(error) : error;
  }
}
