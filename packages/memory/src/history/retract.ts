// Undoes ops, with all that was built on them, in one new commit.
import { BOOLEAN, checkOptions, type OptionRule, SIGNAL } from "@noclobber/errors";
import { vectorSources, writeBatch } from "../commit/prepare-batch.js";
import { type Effect, toEffect } from "../effects/outbox.js";
import { NoclobberError } from "../errors.js";
import { displayName, isTool, NAME, PURGED_PREFIX } from "../keys.js";
import { BatchBuilder } from "../model/batch.js";
import type { Head } from "../model/head.js";
import { serializeRevivals } from "../model/op.js";
import { ABSENT, type Content, hasExpired, isLive, LATEST, opId, parseValue, presentAt } from "../model/version.js";
import { EmbeddingCache } from "../search/embedder.js";
import { cancelEffectsOf, effectsOfOps } from "../storage/effects.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { clearVoided, markRetracted, markVoided } from "../storage/retractions.js";
import { latestHeaders, versionsAt } from "../storage/versions.js";
import type { Store } from "../store.js";
import type { Json } from "../values.js";
import { Cascade, type InvolvedOp, type UndoRequest } from "./cascade.js";
import { nothingToUndoBy, resolveTarget, type UndoTarget } from "./selection.js";

/** Options of `retract`. */
export interface RetractOptions {
  agent?: string | undefined;
  /** Only says what would be done. */
  dryRun?: boolean | undefined;
  /** A dry run's `retracted`. If any other op would be undone, nothing is. */
  ifOps?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
}

/** What a retraction did, or would do. */
export interface Retraction {
  /** Its own op, or null in a dry run. */
  op: string | null;
  /** The op, and all that read from it, in order. */
  retracted: string[];
  /** The keys and tools that it rewrote. A value is left out where the key is absent. */
  restored: { key: string; is_tool: boolean; old_value?: Json; new_value?: Json }[];
  cancelled_effects: Effect[];
  /** Those whose delivery had begun. They cannot be called back, and are not tried again. */
  sent_effects: Effect[];
}

export interface UndoOptions extends RetractOptions {
  /**
   * What becomes of the ops that were not asked for, but read what is undone. By default they are undone too. With
   * `keep` they stay. With `refuse`, nothing is done if there are any, and the result is that of a dry run.
   */
  others?: "undo" | "keep" | "refuse" | undefined;
}

/** An op that an undo takes out or brings back. */
export interface UndoneOp {
  op: string;
  agent: string | null;
  at: string;
  keys: string[];
  action: "undo" | "revive";
  /** False if it goes only because it read what is undone. */
  is_asked: boolean;
}

/** A retraction's report, with the ops and agents that it involves. */
export interface Undo extends Retraction {
  /** The ops that an earlier retraction had undone, and that stand again. */
  revived: string[];
  /** Those that stay undone, since they read what another retraction has undone. Left out if there are none. */
  not_revived?: string[];
  ops: UndoneOp[];
  /** The ops that read what is undone, and stay. */
  kept: Omit<UndoneOp, "action" | "is_asked">[];
  /** The effects of the ops that stand again. They stay cancelled. */
  still_cancelled_effects: Effect[];
  /** History up to this version is pruned, so no commit up to there can be undone. */
  pruned_through: number;
}

interface UndoPlan {
  readonly report: Undo;
  readonly cascade: Cascade;
  readonly contents: ReadonlyMap<string, Content>;
  /** The retractions that it undoes. */
  readonly retractions: readonly number[];
}

const OP_IDS: OptionRule = {
  expected: "a list of op ids",
  accepts: (value) => Array.isArray(value) && value.every((id) => typeof id === "string"),
};
const RULES: Record<keyof RetractOptions, OptionRule> = { agent: NAME, dryRun: BOOLEAN, ifOps: OP_IDS, signal: SIGNAL };

function describeOp({ seq, agent, at, keys }: InvolvedOp): Undo["kept"][number] {
  return { op: opId(seq), agent, at: new Date(at).toISOString(), keys: keys.map(displayName) };
}

function undoneOps({ retracted, revived }: Cascade, request: UndoRequest): UndoneOp[] {
  return [...retracted.values(), ...revived.values()]
    .sort((a, b) => a.seq - b.seq)
    .map((op) => ({
      ...describeOp(op),
      action: revived.has(op.seq) ? "revive" : "undo",
      is_asked: request.retract.has(op.seq) || revived.has(op.seq),
    }));
}

function* nothingToUndo(session: Session, target: UndoTarget, blocked: readonly InvolvedOp[]): Program<NoclobberError> {
  if ("by" in target) return yield* nothingToUndoBy(session, target.by);
  const reason =
    blocked[0] === undefined
      ? "later retractions have done that already."
      : `${opId(blocked[0].seq)} read what a later retraction has undone. Undo that retraction first.`;
  return new NoclobberError("cannot_retract", `Nothing can be undone or brought back: ${reason}`);
}

function* planUndo(session: Session, head: Head, target: UndoTarget, { others }: UndoOptions): Program<UndoPlan> {
  const selection = yield* resolveTarget(session, head, target);
  if (selection === null) throw yield* nothingToUndo(session, target, []);
  const cascade = new Cascade(session, head, selection.request, others === "keep");
  yield* cascade.compute();
  const { retracted, revived, notRevived } = cascade;
  if (retracted.size + revived.size === 0) throw yield* nothingToUndo(session, target, notRevived);

  const contents = new Map<string, Content>();
  for (const key of cascade.changedKeys) {
    if (key.startsWith(PURGED_PREFIX)) continue;
    const content = yield* cascade.recompute(key);
    contents.set(key, hasExpired(content, head.now) ? ABSENT : content);
  }
  const currentVersions = yield* versionsAt(session, [...contents.keys()], LATEST);
  const effects = (yield* effectsOfOps(session, [...retracted.keys()])).map(toEffect);
  const revivedEffects = (yield* effectsOfOps(session, [...revived.keys()])).map(toEffect);
  const report: Undo = {
    op: null,
    retracted: [...retracted.keys()].map(opId),
    revived: [...revived.keys()].map(opId),
    ...(notRevived.length > 0 && { not_revived: notRevived.map(({ seq }) => opId(seq)) }),
    ops: undoneOps(cascade, selection.request),
    kept: cascade.kept.map(describeOp),
    restored: Array.from(contents, ([key, content]) => ({
      key: displayName(key),
      is_tool: isTool(key),
      ...(presentAt(currentVersions.get(key), head.now) && { old_value: parseValue(currentVersions.get(key)) as Json }),
      ...(isLive(content) && { new_value: parseValue(content) as Json }),
    })),
    cancelled_effects: effects.filter(({ attempts, state }) => attempts === 0 && state !== "cancelled"),
    sent_effects: effects.filter(({ attempts }) => attempts > 0),
    still_cancelled_effects: revivedEffects.filter(({ state }) => state === "cancelled"),
    pruned_through: head.floor,
  };
  return { report, cascade, contents, retractions: selection.retractions };
}

/** Throws unless `ifOps` names every op that would go or come back. */
function checkExpectedOps({ ops }: Undo, ifOps: readonly string[]): void {
  const allowed = new Set(ifOps);
  const unexpected = ops.find(({ op }) => !allowed.has(op));
  if (unexpected === undefined) return;
  const fate = unexpected.action === "undo" ? "be undone" : "come back";
  throw new NoclobberError(
    "cannot_retract",
    `Nothing was retracted: ${unexpected.op} would ${fate} too. Look again with a dry run.`,
  );
}

function* markHistory(session: Session, seq: number, { cascade, retractions }: UndoPlan): Program<void> {
  const retracted = [...cascade.retracted.keys()];
  yield* markRetracted(session, [...retracted, ...retractions], seq);
  yield* markRetracted(session, [...cascade.revived.keys()], null);
  yield* clearVoided(session, cascade.unvoided);
  yield* markVoided(session, cascade.voided, seq);
  yield* cancelEffectsOf(session, retracted);
}

function asCancelled(effects: readonly Effect[]): Effect[] {
  return effects.map((effect) => (effect.state === "sent" ? effect : { ...effect, state: "cancelled" }));
}

export async function undo(store: Store, target: UndoTarget, options: UndoOptions): Promise<Undo> {
  const { agent = store.agent, ifOps, signal, others } = options;
  if (options.dryRun) return (await store.read((session, head) => planUndo(session, head, target, options))).report;

  const embeddings = new EmbeddingCache(store.embedder);
  function* apply(session: Session, head: Head, token: string): Program<Undo> {
    const planned = yield* planUndo(session, head, target, options);
    const { report, cascade, contents } = planned;
    if (ifOps !== undefined) checkExpectedOps(report, ifOps);
    if (others === "refuse" && report.ops.some(({ is_asked }) => !is_asked)) return report;

    const seq = head.seq + 1;
    yield* markHistory(session, seq, planned);
    const edits = Array.from(contents, ([key, content]) => [key, { kind: "restore", content }] as const);
    const builder = new BatchBuilder(head, yield* latestHeaders(session, [...contents.keys()]));
    const sourceFor = yield* vectorSources(session, head, store.embedder, edits);
    const result = serializeRevivals([...cascade.revived.values()]);
    builder.add({ token, kind: "retract", agent, result }, edits, sourceFor(embeddings));
    yield* writeBatch(session, builder.batch, store.embedder);
    return {
      ...report,
      op: opId(seq),
      cancelled_effects: asCancelled(report.cancelled_effects),
      sent_effects: asCancelled(report.sent_effects),
    };
  }
  return store.commitOwnOp(embeddings, apply, signal);
}

/** The part of an undo's report that `retract` gives. */
export function toRetraction({ op, retracted, restored, cancelled_effects, sent_effects }: Undo): Retraction {
  return { op, retracted, restored, cancelled_effects, sent_effects };
}

/** Unlike `undo`, it refuses a retraction: a loop over history must not bring back what was undone. */
export async function retract(store: Store, op: string | number, options: RetractOptions): Promise<Retraction> {
  checkOptions("retract()", options, RULES);
  return toRetraction(await undo(store, { op, isCommitOnly: true }, options));
}
