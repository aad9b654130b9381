// Runs a pass: checks that both roots are the ones that were paired, locks them, pairs them if this is the first pass,
// and hands over to `pass/pass.ts`.

import { randomBytes } from "node:crypto";
import { shortHash } from "./bytes.js";
import { NoclobberError, toUserError } from "./errors.js";
import type { Excludes } from "./exclude-patterns.js";
import { lockBothSides } from "./locking.js";
import { runRounds } from "./pass/pass.js";
import { checkConditionalWrites, markerMissingError } from "./pass/safety-stops.js";
import type { PassSettings, TextRules } from "./pass/setup.js";
import { RULES, type Rules } from "./plan/plan.js";
import type { SideName } from "./plan/trees.js";
import type { Progress, Report } from "./report.js";
import { type Sleep, sleepWithJitter, withRetries } from "./retry.js";
import type { Capabilities, Side } from "./side.js";
import { EMPTY_BASE, type Pairing, type State } from "./state.js";
import { mergeTexts } from "./text/merge.js";
import { findStaleEdit } from "./text/stale.js";

/** Options of `once`. */
export interface PassOptions {
  /** Reports what a pass would do first, and changes nothing. */
  dryRun?: boolean | undefined;
  allowMassDelete?: boolean | undefined;
  /** Forgets the last synced state, so that the sides are merged and nothing is deleted. */
  reset?: boolean | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

/** Where a pair's state is kept. */
export interface StateStore {
  /** Returns null if there is no state and `mayCreate` is false. */
  open(mayCreate: boolean): State | null;
  release(state: State): void;
  discard(): void;
}

/** A local folder, its remote, their state and the user's settings: all that a pass needs. */
export interface Engine {
  readonly sides: Record<SideName, Side>;
  readonly store: StateStore;
  /** Identifies the local folder by host and path, which holds even when the folder is an empty mount point. */
  readonly folderId: string;
  readonly allowUnsafe: boolean;
  readonly keepDays: number;
  readonly merges: boolean;
  readonly obeysGitignore: boolean;
  loadExcludes(): Excludes;
  /** Throws if the remote turns out to lie in the local folder, or around it. */
  checkNotNested?(): Promise<void>;
  // The parts that a stress suite swaps.
  readonly rules?: Rules;
  readonly textRules?: TextRules;
  readonly sleep?: Sleep;
}

export const TEXT_RULES: TextRules = { mergeTexts, findStaleEdit };

const MARKER_FORMAT = 1;
const TWO_SYNCS_WARNING =
  "The remote has also been synced the other way round, with this folder as its remote. One sync carries changes both ways. Two do not know what the other has replaced, so they make conflict copies and can miss a stale save: run only one.";
/** A dry run before the first real pass cannot probe the sides, since a probe writes. It assumes these. */
const ASSUMED_CAPABILITIES: Capabilities = {
  hazard: null,
  canMove: true,
  hasFolders: true,
  hasModes: true,
  ignoresCase: false,
};

function withState<T>({ store }: Engine, mayCreate: boolean, use: (state: State | null) => T): T {
  const state = store.open(mayCreate);
  try {
    return use(state);
  } finally {
    if (state !== null) store.release(state);
  }
}

function readPairing(engine: Engine, reset: boolean): Pairing | null {
  try {
    const pairing = withState(engine, false, (state) => state?.pairing() ?? null);
    return reset ? null : pairing;
  } catch (error) {
    if (reset && toUserError(error).code === "state_corrupt") return null;
    throw error;
  }
}

/**
 * The remote holds a marker, an empty file, for each local folder that is paired with it. A missing marker shows that
 * the remote was replaced, and a marker with no local state shows that the local folder was.
 */
function markerPrefix({ folderId }: Pick<Engine, "folderId">): string {
  return `v${MARKER_FORMAT}-${shortHash(folderId)}-`;
}

function checkRoots(engine: Engine, pairing: Pairing | null, markers: readonly string[], mayBeNew: boolean): void {
  const { local, remote } = engine.sides;
  if (markers.some((marker) => Number(/^v(\d+)-/.exec(marker)?.[1]) > MARKER_FORMAT)) {
    throw new NoclobberError("unsupported_version", `${remote.location} is synced by a newer release. Upgrade.`);
  }
  if (pairing?.isMarked && !markers.includes(pairing.marker)) throw markerMissingError(remote.location);
  if (pairing === null && !mayBeNew && markers.some((marker) => marker.startsWith(markerPrefix(engine))))
    throw markerMissingError(local.location);
}

/** Whether the remote has been synced with this folder as its own remote. */
async function isSyncedInReverse({ sides: { local, remote } }: Engine): Promise<boolean> {
  if (remote.place === undefined) return false;
  const markers = await local.markers();
  if (markers.length === 0) return false;
  const prefix = markerPrefix({ folderId: await remote.place() });
  return markers.some((marker) => marker.startsWith(prefix));
}

type Retry = <T>(action: () => Promise<T>) => Promise<T>;

/**
 * On the first pass, probes both sides and leaves a marker on the remote. If it is killed at any point, the next pass
 * finishes the job.
 */
async function ensurePaired(engine: Engine, stored: Pairing | null, retry: Retry): Promise<Pairing> {
  const { sides, store } = engine;
  const capabilities = stored?.capabilities ?? {
    local: await retry(() => sides.local.probe()),
    remote: await retry(() => sides.remote.probe()),
  };
  if (!engine.allowUnsafe) checkConditionalWrites(capabilities, sides);
  const marker = stored?.marker ?? markerPrefix(engine) + randomBytes(8).toString("hex");
  if (stored === null) {
    store.discard();
    withState(engine, true, (state) => state?.pair(sides.remote.location, { marker, capabilities }));
  }
  if (!stored?.isMarked) {
    await retry(() => sides.remote.addMarker(marker));
    withState(engine, true, (state) => state?.recordMarkerWritten());
  }
  return { marker, capabilities, isMarked: true };
}

async function lockAndRunRounds(engine: Engine, options: PassOptions): Promise<Report> {
  const { sides, keepDays } = engine;
  const { dryRun = false, reset = false, allowMassDelete = false, signal, onProgress } = options;
  const sleep = engine.sleep ?? sleepWithJitter;
  const retry: Retry = (action) => withRetries(action, sleep, signal);
  // The roots are checked before anything is created, so that an empty mount point is left untouched.
  const pairingBeforeLock = readPairing(engine, reset);
  const markers = await retry(() => sides.remote.markers());
  // Another first pass may have paired the two while the markers were being listed.
  const mayBeNew = reset || (pairingBeforeLock === null && readPairing(engine, reset) !== null);
  checkRoots(engine, pairingBeforeLock, markers, mayBeNew);

  await engine.checkNotNested?.();

  const unlock = dryRun ? null : await lockBothSides(sides, { keepDays, allowUnsafe: engine.allowUnsafe, signal });
  let state: State | null = null;
  try {
    const pairing = dryRun ? pairingBeforeLock : await ensurePaired(engine, readPairing(engine, reset), retry);
    state = pairing === null ? null : (engine.store.open(false) ?? throwStateMissing(engine));
    if (!dryRun) state?.migrate();
    const textStore = state?.texts() ?? null;
    if (!dryRun) textStore?.expireHistories();
    const baseReader = state ?? EMPTY_BASE;
    const rootModes = { local: undefined, remote: undefined, ...baseReader.items([""]).get("")?.modes };
    const setup: PassSettings = {
      sides,
      capabilities: pairing?.capabilities ?? { local: ASSUMED_CAPABILITIES, remote: ASSUMED_CAPABILITIES },
      marker: pairing?.isMarked ? pairing.marker : null,
      baseReader,
      rootModes,
      commit: dryRun
        ? null
        : (changes) => withState(engine, false, (state) => (state ?? throwStateMissing(engine)).commit(changes)),
      checkLocalRoot() {
        if (pairing !== null) withState(engine, false, (state) => state ?? throwStateMissing(engine));
      },
      textStore,
      isOtherClient: (marker) => /^v\d+-/.test(marker) && !marker.startsWith(markerPrefix(engine)),
      obeysGitignore: engine.obeysGitignore,
      merges: engine.merges,
      allowMassDelete,
      keepsVersions: keepDays > 0,
      rules: engine.rules ?? RULES,
      textRules: engine.textRules ?? TEXT_RULES,
      sleep,
      signal,
      onProgress,
    };
    const warnings = engine.merges && (await isSyncedInReverse(engine)) ? [TWO_SYNCS_WARNING] : [];
    const report = await runRounds(setup, engine.loadExcludes);
    return { ...report, warnings: [...warnings, ...report.warnings] };
  } finally {
    if (state !== null) engine.store.release(state);
    await unlock?.();
  }
}

function throwStateMissing({ sides }: Engine): never {
  throw markerMissingError(sides.local.location);
}

export async function runPass(engine: Engine, options: PassOptions = {}): Promise<Report> {
  try {
    return await lockAndRunRounds(engine, options);
  } catch (error) {
    options.signal?.throwIfAborted();
    throw toUserError(error);
  }
}
