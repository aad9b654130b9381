// The log, the undo and the restoring of a version, for the command line and its page. Their flags have already checked
// most options.
import { checkOptions } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import { storeOf } from "../identity.js";
import { checkKey, NAME } from "../keys.js";
import type { Memory } from "../memory.js";
import { hasExpired, LATEST, parseValue, presentAt } from "../model/version.js";
import { versionsAndHead } from "../storage/versions.js";
import type { Json } from "../values.js";
import { type LogOptions, type LogPage, readLogPage } from "./log.js";
import { type Undo, type UndoOptions, undo as undoIn } from "./retract.js";
import type { UndoTarget } from "./selection.js";

export async function readLog(memory: Memory, options: LogOptions = {}): Promise<LogPage> {
  checkOptions("The log", { agent: options.agent }, { agent: NAME });
  return storeOf(memory).read((session, head) => readLogPage(session, head, options));
}

export async function undo(memory: Memory, target: UndoTarget, options: UndoOptions = {}): Promise<Undo> {
  checkOptions(
    "An undo",
    { by: "by" in target ? target.by : undefined, agent: options.agent },
    { by: NAME, agent: NAME },
  );
  return undoIn(storeOf(memory), target, options);
}

export interface RestoreOptions {
  agent?: string | undefined;
  dryRun?: boolean | undefined;
  /** A dry run's `current_version`. If the key has changed since, it is a conflict. */
  ifVersion?: number | null | undefined;
}

/** What restoring a version did, or would do. A value is left out where the key is absent. */
export interface RestoredVersion {
  /** Null in a dry run. */
  op: string | null;
  key: string;
  /** The version whose value is put back. */
  version: number;
  /** The version that it replaces, or null if the key is absent. */
  current_version: number | null;
  old_value?: Json;
  new_value?: Json;
  /** Present if the version's expiry is still ahead. One that has passed is dropped. */
  expires_at?: string;
}

/** Writes one of a key's earlier values again, as a new commit. It never replaces a value that it does not report. */
export async function restoreVersion(
  memory: Memory,
  key: string,
  version: number,
  { agent, dryRun, ifVersion }: RestoreOptions = {},
): Promise<RestoredVersion> {
  const keyAt = (seq: number) =>
    storeOf(memory).readCommitted((session) => versionsAndHead(session, [checkKey(key)], seq));
  const wanted = (await keyAt(version)).versions.get(key);
  if (wanted?.seq !== version)
    throw new NoclobberError("not_found", `${quote(key)} has no version ${version}. Its history lists those it has.`);
  const { head, versions } = await keyAt(LATEST);
  const current = presentAt(versions.get(key), head.now);
  const value = parseValue(wanted);
  const expires = value === undefined || hasExpired(wanted, head.now) ? null : wanted.expires;
  const report: RestoredVersion = {
    op: null,
    key,
    version,
    current_version: current?.seq ?? null,
    ...(current && { old_value: parseValue(current) as Json }),
    ...(value !== undefined && { new_value: value }),
    ...(expires !== null && { expires_at: new Date(expires).toISOString() }),
  };
  if (dryRun) return report;

  const conditions = { agent, ifVersion: ifVersion === undefined ? report.current_version : ifVersion };
  const text = wanted.text === "" ? false : (wanted.text ?? undefined);
  const ttl = expires === null ? undefined : expires - head.now;
  const { op } = await (value === undefined
    ? memory.delete(key, conditions)
    : memory.put(key, value, { ...conditions, text, ttl }));
  return { ...report, op };
}
