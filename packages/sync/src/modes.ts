// Permission bits: who may read a file or a folder, and which of two sides' bits should stand.
import type { SideName } from "./plan/trees.js";

/** The permission bits of one path on each side. A side that keeps none has `undefined`. */
export type Modes = Readonly<Record<SideName, number | undefined>>;

export type ItemKind = "file" | "folder";

/** The part of a mode that is synced: read, write and execute, for the owner, the group and others. */
export const PERMISSION_BITS = 0o777;
export const PRIVATE_FOLDER_MODE = 0o700;
const GROUP = 0o070;
const OTHERS = 0o007;
/** The bits that let the group and others see what is inside. For a folder, the right to enter it counts too. */
const READ_BITS: Record<ItemKind, number> = { file: 0o044, folder: 0o055 };

export function isExecutable(mode: number): boolean {
  return (mode & 0o100) !== 0;
}

/** Takes all access from the group, and from others, if `mode` lets them read what `limit` does not. */
export function restrictMode(kind: ItemKind, mode: number, limit: number | undefined): number {
  const excess = limit === undefined ? 0 : mode & ~limit & READ_BITS[kind];
  const revoked = (excess & GROUP ? GROUP : 0) | (excess & OTHERS ? OTHERS : 0);
  return mode & ~revoked;
}

/** Restricts a file's mode by each of the limits. An unknown limit restricts nothing. */
export function restrictToAll(mode: number, limits: readonly (number | undefined)[]): number {
  return limits.reduce<number>((restricted, limit) => restrictMode("file", restricted, limit), mode);
}

/** The most access that a folder lets through to its files: the group and others get none unless they can enter it. */
export function accessThrough(folderMode: number): number {
  return 0o700 | (folderMode & 0o010 ? GROUP : 0) | (folderMode & 0o001 ? OTHERS : 0);
}

/** One side's bits for a path, now and when the sides last agreed. */
export interface ModeHistory {
  readonly now: number;
  readonly before: number | undefined;
}

/**
 * The bits that one side should have, given the other's. A chmod on the other side alone is followed. If both changed,
 * or the past is unknown, the more private wins. Bits that differed already, as two umasks make them, stay as they are.
 */
export function reconcileMode(kind: ItemKind, own: ModeHistory, other: ModeHistory): number {
  if (other.now === other.before) return own.now;
  if (other.before === undefined || own.now !== own.before) return restrictMode(kind, own.now, other.now);
  // The owner keeps the rights that the next pass needs: to read a file, and to write in a folder.
  return kind === "file" ? other.now | 0o400 : (own.now & 0o700) | (other.now & 0o077);
}
