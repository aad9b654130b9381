// The store as a reader sees it: as of a snapshot, with its own edits on top.
import { isWithin, keyBounds, type Range } from "../keys.js";
import type { Head, Snapshot } from "../model/head.js";
import { applyEdit, type Edit, isAddition, isFresh } from "../model/operators.js";
import { LATEST, presentAt, type Version } from "../model/version.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { versionsAt, writtenSince } from "../storage/versions.js";

/** A transaction's own writes. */
export interface Overlay {
  readonly edits: ReadonlyMap<string, Edit>;
  readonly agent: string | null;
}

export type View = Snapshot & Overlay;

export const NO_OVERLAY: Overlay = { edits: new Map(), agent: null };
/** The ordinals of keys that a transaction has yet to commit start here, so that they sort after all others. */
const FIRST_UNCOMMITTED_ORDINAL = LATEST - 2 ** 32;

/** Whether what a view shows of a key comes from the store, in whole or in part. */
export function isFromStore({ edits }: Overlay, key: string): boolean {
  const edit = edits.get(key);
  return edit === undefined || isAddition(edit);
}

/** The keys under a prefix that the view appends to or increments. */
export function keysWithAdditions({ edits }: Overlay, prefix: string): string[] {
  return [...edits].flatMap(([key, edit]) => (isAddition(edit) && key.startsWith(prefix) ? [key] : []));
}

export interface ViewLookup {
  /** The keys that are present in the view. An edited key's `seq` is 0. */
  readonly visible: ReadonlyMap<string, Version>;
  /** The snapshot's versions, deletes and expired ones included. */
  readonly stored: ReadonlyMap<string, Version>;
}

/** Applies a view's edits to the stored versions of some keys. */
export function applyOverlay(view: View, keys: readonly string[], stored: ReadonlyMap<string, Version>): ViewLookup {
  const visible = new Map<string, Version>();
  let created = 0;
  for (const key of keys) {
    const old = presentAt(stored.get(key), view.time);
    const edit = view.edits.get(key);
    if (edit === undefined) {
      if (old !== undefined) visible.set(key, old);
      continue;
    }
    const content = applyEdit(key, old, edit, view.time);
    if (content.value === null) continue;
    const { ordinal, created_at } =
      old !== undefined && !isFresh(edit)
        ? old
        : { ordinal: FIRST_UNCOMMITTED_ORDINAL + created++, created_at: view.time };
    const header = { id: 0, key, seq: 0, previous: 0, kind: edit.kind, agent: view.agent, at: view.time };
    const details = { embeddable: 0, is_hidden: 0, list_bytes: null, list_field: null };
    visible.set(key, { ...header, ...details, ordinal, created_at, ...content });
  }
  return { visible, stored };
}

export function* lookUpInView(session: Session, view: View, keys: readonly string[]): Program<ViewLookup> {
  return applyOverlay(view, keys, yield* versionsAt(session, keys, view.seq));
}

/** The keys of a range that a view sees differently from the indexes, which know only the present. */
export function* divergentKeys(session: Session, head: Head, view: View, range: Range): Program<Set<string>> {
  const ownKeys = [...view.edits.keys()].filter((key) => isWithin(range, key));
  return new Set([
    ...ownKeys,
    ...(view.seq < head.seq ? yield* writtenSince(session, keyBounds(range), view.seq) : []),
  ]);
}
