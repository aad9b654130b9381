// Turns accepted writes into the rows that are appended to a scope, all in one step.
import { quote } from "@noclobber/text";
import { isTool } from "../keys.js";
import { MAX_VALUE_BYTES, tooLarge } from "../values.js";
import type { Head } from "./head.js";
import {
  addToMeanVector,
  bytesAfterAppend,
  isDueForCopy,
  isListAt,
  isShortList,
  type WeightedVector,
} from "./lists.js";
import type { Op, Pins, StoredSearch } from "./op.js";
import { type Addition, applyEdit, type Edit, isAddition, isFresh } from "./operators.js";
import { type Proposal, pinnedTools } from "./proposal.js";
import { createRead } from "./read-set.js";
import { type Content, embeddedText, presentAt, type VersionHeader } from "./version.js";
import { isEmpty, type NewEffect, type WriteSet } from "./write-set.js";

/** A key's latest version, with its value and vector where a write needs them. */
export interface LatestVersion extends VersionHeader {
  readonly value?: string | null | undefined;
  readonly embedding?: WeightedVector | undefined;
}

export type NewVersion = Omit<VersionHeader & Content, "is_hidden"> & {
  /** The items that an append added, an increment's amount, or the items that a put removed from a list, as JSON. */
  readonly delta: string | null;
};

export interface NewOp extends Omit<Op, "snapshot" | "retracted_by"> {
  /** The last commit that the op's reads saw. Null stands for the commit just before its own. */
  readonly snapshot: number | null;
}

export type NewEffectRow = Readonly<NewEffect> & {
  readonly seq: number;
  /** The effect's number among those of its op, from 1. The name is that of a stored column. */
  readonly place: number;
  readonly idempotency_key: string;
  /** `Pins`, as JSON. */
  readonly pins: string;
};

/** The rows to append. Their commit numbers and version ids go on from those of `base`. */
export interface Batch {
  readonly base: Head;
  readonly ops: NewOp[];
  readonly versions: NewVersion[];
  readonly vectors: (WeightedVector & { readonly id: number })[];
  /** The ids of the versions that this batch replaces, whose vectors must leave the index. */
  readonly replacedVectors: number[];
  readonly effects: NewEffectRow[];
  /** The contenders whose turns end with this batch. */
  readonly finishedTurns: string[];
}

/**
 * A text to embed. If it is the text of a short list, `list` is that list's key, and the vector of an earlier state of
 * the list will do as an estimate.
 */
export interface VectorRequest {
  readonly text: string;
  readonly list: string | null;
}

export interface SuppliedVector {
  readonly vector: Float32Array;
  readonly isEstimate: boolean;
}

/** Gives a vector for each request. It throws `MissingVectors` if some texts have to be embedded first. */
export type VectorSource = (requests: readonly VectorRequest[]) => SuppliedVector[];

/** The fields of an op that its writer supplies. The builder fills in the rest. */
export type OpFields = Pick<NewOp, "token" | "kind" | "agent"> & Partial<Omit<NewOp, "seq" | "at" | "writes">>;

/** A version that is yet to get its vector. */
interface PlannedVersion {
  readonly row: NewVersion;
  /** The whole value, if it is known. */
  readonly value: string | null | undefined;
  /** The text to embed: the whole value's if `isWhole`, and else only the new items'. */
  readonly text: string | null;
  readonly isWhole: boolean;
  /** The version that it appends to, if that has text to embed. */
  readonly appendedTo: LatestVersion | undefined;
}

type StoredColumns = Pick<NewVersion, "value" | "text" | "expires" | "list_bytes">;

function contentOf(version: LatestVersion): Content {
  return { value: version.value ?? null, text: version.is_hidden ? "" : null, expires: version.expires };
}

/**
 * Gives the columns that an append stores, and the whole list after it, which is undefined if the old value was not
 * loaded.
 */
function planAppend(
  key: string,
  old: LatestVersion | undefined,
  edit: Addition,
  now: number,
): { stored: StoredColumns; value: string | undefined } {
  if (old !== undefined && old.value === undefined) {
    const list_bytes = bytesAfterAppend(old.list_bytes as number, edit.delta);
    if (list_bytes > MAX_VALUE_BYTES) throw tooLarge(`The list under ${quote(key)}`);
    return { stored: { ...contentOf(old), list_bytes }, value: undefined };
  }
  const content = applyEdit(key, old && contentOf(old), edit, now);
  const value = content.value as string;
  const list_bytes = Buffer.byteLength(value);
  const isStoredWhole = !old || !isListAt(old, edit.field) || isDueForCopy(old.list_bytes as number, list_bytes);
  return { stored: { ...content, value: isStoredWhole ? value : null, list_bytes }, value };
}

/**
 * A new version's vector. It is the given one or, after an append that embedded only its items, a mean of that and the
 * old one.
 */
function vectorForVersion(
  { row, isWhole, appendedTo }: PlannedVersion,
  supplied: SuppliedVector | undefined,
): WeightedVector | undefined {
  const old = row.embeddable ? appendedTo?.embedding : undefined;
  if (supplied === undefined) return old;
  if (old === undefined || (isWhole && !supplied.isEstimate)) return { vector: supplied.vector, weight: null };
  const addedLength = (row.delta as string).length;
  return addToMeanVector(old, (row.list_bytes as number) - addedLength, supplied.vector, addedLength);
}

/**
 * The keys whose stored values must be loaded to apply the edits. An increment needs its value, and an append seldom
 * does.
 */
export function keysNeedingValues(
  edits: WriteSet["edits"],
  latest: ReadonlyMap<string, VersionHeader>,
  { now, space }: Head,
): string[] {
  const needed = new Set<string>();
  const sizes = new Map<string, number>();
  for (const [key, edit] of edits) {
    if (!isAddition(edit)) continue;
    const old = presentAt(latest.get(key), now);
    if (old === undefined) continue;
    const oldBytes = old.list_bytes ?? 0;
    const bytes = bytesAfterAppend(sizes.get(key) ?? oldBytes, edit.delta);
    sizes.set(key, bytes);
    const isEmbeddedWhole = space !== null && isShortList(oldBytes);
    if (edit.kind !== "append" || isEmbeddedWhole || !isListAt(old, edit.field) || isDueForCopy(oldBytes, bytes))
      needed.add(key);
  }
  return [...needed];
}

/** The head after a batch. */
export function headAfter({ base, ops, versions }: Batch): Head {
  let next_expiry = base.next_expiry;
  for (const { expires, ordinal } of versions)
    if (expires !== null && ordinal !== null) next_expiry = Math.min(next_expiry ?? Infinity, expires);
  return { ...base, seq: base.seq + ops.length, writes: base.writes + versions.length, next_expiry };
}

/** The last version of each key that a batch writes. */
export function finalVersions({ versions }: Batch): NewVersion[] {
  return [...new Map(versions.map((version) => [version.key, version])).values()];
}

/** Builds a batch. Each call adds one whole op or, if it throws, nothing. */
export class BatchBuilder {
  readonly batch: Batch;
  readonly #latest: Map<string, LatestVersion>;

  /** `latest` has the latest version of each key that will be read or written. The builder keeps it up to date. */
  constructor(base: Head, latest: Map<string, LatestVersion>) {
    this.batch = { base, ops: [], versions: [], vectors: [], replacedVectors: [], effects: [], finishedTurns: [] };
    this.#latest = latest;
  }

  /** Adds an op with its edits, and returns it. `vectorSource` is null in a scope with no vectors. */
  add(fields: OpFields, edits: WriteSet["edits"], vectorSource: VectorSource | null): NewOp {
    const { base, ops, versions } = this.batch;
    const seq = base.seq + ops.length + 1;
    const firstId = base.writes + versions.length + 1;
    const planned = edits.map(([key, edit], index) => this.#planVersion(key, edit, firstId + index, seq, fields.agent));
    const requests = planned.flatMap(({ text, row, isWhole }) =>
      text === null ? [] : [{ text, list: isWhole && isShortList(row.list_bytes) ? row.key : null }],
    );
    const vectors = requests.length > 0 && vectorSource !== null ? vectorSource(requests) : [];
    let nextVector = 0;
    for (const plan of planned) {
      const vector = plan.text === null ? undefined : vectors[nextVector++];
      this.#addVersion(plan, vectorSource !== null, vector);
    }
    const op: NewOp = {
      seq,
      token: fields.token,
      kind: fields.kind,
      agent: fields.agent,
      at: base.now,
      writes: edits.length,
      snapshot: fields.snapshot ?? null,
      reads: fields.reads ?? "[]",
      ranges: fields.ranges ?? "[]",
      searches: fields.searches ?? null,
      idempotency_key: fields.idempotency_key ?? null,
      request_hash: fields.request_hash ?? null,
      result: fields.result ?? null,
    };
    ops.push(op);
    return op;
  }

  addProposal(proposal: Proposal, token: string, vectorSource: VectorSource | null): NewOp {
    const { readSet, writeSet, agent, idempotency_key, request_hash, result } = proposal;
    const searches = readSet.searches.map(({ query, mode, range }): StoredSearch => ({ query, mode, ...range }));
    const fields: OpFields = {
      token,
      kind: isEmpty(writeSet) ? "read" : "commit",
      agent,
      ...this.#recordedReads(proposal),
      ranges: JSON.stringify(readSet.ranges),
      searches: searches.length === 0 ? null : JSON.stringify(searches),
      idempotency_key,
      request_hash,
      result,
    };
    const op = this.add(fields, writeSet.edits, vectorSource);
    if (writeSet.effects.length > 0) this.#addEffects(proposal, op);
    return op;
  }

  /** The reads and the snapshot that history records for a proposal. */
  #recordedReads(proposal: Proposal): Pick<NewOp, "reads" | "snapshot"> {
    const { readSet, writeSet, snapshot } = proposal;
    if (isEmpty(writeSet)) return { reads: JSON.stringify(readSet.keys), snapshot: snapshot?.seq ?? null };
    // An `ifVersion` counts as a read at the moment of the commit. So does the tool that an effect is named after.
    const written = writeSet.effects.length === 0 ? null : new Set(writeSet.edits.map(([key]) => key));
    const tools = pinnedTools(proposal).filter((key) => !written?.has(key));
    const shownByKey = new Map(readSet.keys.map(([key, , shown]) => [key, shown]));
    for (const key of [...writeSet.expected.map(([expected]) => expected), ...tools]) shownByKey.set(key, undefined);
    const reads = Array.from(shownByKey, ([key, shown]) => createRead(key, this.#latest.get(key)?.seq ?? 0, shown));
    // Validation has shown that every read still holds, so history may place the reads at the moment of the commit. It
    // must do so if a sweep since the snapshot may have deleted an expired key that the op had already seen as absent.
    const readsAtCommit = writeSet.expected.length > 0 || this.batch.base.swept > (snapshot?.seq ?? Infinity);
    return { reads: JSON.stringify(reads), snapshot: readsAtCommit ? null : (snapshot?.seq ?? null) };
  }

  /**
   * Call it after the op's writes are added. They may have changed a tool, and the effects are pinned to the new
   * version.
   */
  #addEffects(proposal: Proposal, { seq, token, at }: NewOp): void {
    const pinned: Pins = pinnedTools(proposal).map((key) => [key, presentAt(this.#latest.get(key), at)?.seq ?? null]);
    const pins = JSON.stringify(pinned);
    for (const [index, effect] of proposal.writeSet.effects.entries())
      this.batch.effects.push({ ...effect, seq, place: index + 1, idempotency_key: `${token}-${index + 1}`, pins });
  }

  #planVersion(key: string, edit: Edit, id: number, seq: number, agent: string | null): PlannedVersion {
    const { now } = this.batch.base;
    const previous = this.#latest.get(key);
    const old = presentAt(previous, now);
    let stored: StoredColumns;
    let value: string | null | undefined;
    if (isAddition(edit) && edit.kind === "append") {
      ({ stored, value } = planAppend(key, old, edit, now));
    } else {
      stored = { ...applyEdit(key, old && contentOf(old), edit, now), list_bytes: null };
      value = stored.value;
    }

    const appendedTo = edit.kind === "append" && old?.embeddable ? old : undefined;
    const isWhole = value !== undefined && (appendedTo === undefined || isShortList(stored.list_bytes));
    const jsonToEmbed = isAddition(edit) && !isWhole ? edit.delta : value;
    const text = embeddedText(key, { value: jsonToEmbed ?? null, text: stored.text });
    // The old version's words may have been in a chosen text, which an append drops.
    const keepsWords = appendedTo && (value === undefined || embeddedText(key, { value, text: stored.text }) !== null);
    const origin = isFresh(edit) ? undefined : old;
    const row: NewVersion = {
      id,
      key,
      seq,
      previous: previous?.seq ?? 0,
      kind: edit.kind,
      agent,
      at: now,
      ordinal: value === null ? null : (origin?.ordinal ?? id),
      created_at: value === null ? null : (origin?.created_at ?? now),
      embeddable: Number(text !== null || keepsWords === true),
      expires: stored.expires,
      list_bytes: stored.list_bytes,
      list_field: (isAddition(edit) ? edit.field : edit.listChange?.field) ?? null,
      text: stored.text,
      delta: isAddition(edit) ? edit.delta : (edit.listChange?.removed ?? null),
      value: stored.value,
    };
    return { row, value, text, isWhole, appendedTo };
  }

  #addVersion(plan: PlannedVersion, hasVectors: boolean, supplied: SuppliedVector | undefined): void {
    const { row, value } = plan;
    const { versions, vectors, replacedVectors } = this.batch;
    const embedding = vectorForVersion(plan, supplied);
    const previous = this.#latest.get(row.key);
    if (hasVectors && previous?.embeddable) replacedVectors.push(previous.id);
    if (embedding !== undefined) vectors.push({ id: row.id, vector: embedding.vector, weight: embedding.weight });
    versions.push(row);
    this.#latest.set(row.key, { ...row, is_hidden: Number(row.text === ""), value, embedding });
  }
}

/**
 * Whether the batch can be renumbered to follow other commits than `base`. It cannot if an effect may be pinned to a
 * tool that the batch itself writes, since a pin holds that version's number.
 */
export function canRenumber({ effects, versions }: Batch): boolean {
  return effects.length === 0 || !versions.some(({ key }) => isTool(key));
}
