// Which ops a picture marks. The marks come from all of a report's findings, and not only from those that get a card.
import { ANOMALIES } from "../report/levels.js";
import type { Finding, Report } from "../report/report.js";
import type { Case } from "./cases.js";

export interface Marks {
  /** The ids of the ops that a finding or the cycle names. */
  readonly involved: ReadonlySet<string>;
  /** By the id of an op, the keys on which its write was lost. */
  readonly lostKeys: ReadonlyMap<string, ReadonlySet<string>>;
}

/** By the id of an op, the keys on which these findings say that its write was overwritten unseen. */
export function findLostWrites(findings: readonly Finding[]): Map<string, Set<string>> {
  const lostKeys = new Map<string, Set<string>>();
  for (const { anomaly, key, ops } of findings) {
    const [, lostWriter] = ops;
    if (anomaly !== "stale_generation" || lostWriter === undefined) continue;
    lostKeys.set(lostWriter, (lostKeys.get(lostWriter) ?? new Set<string>()).add(key));
  }
  return lostKeys;
}

export function markOps({ model, anomalies, cited_ops }: Report): Marks {
  return {
    involved: new Set(cited_ops.map(({ id }) => id)),
    // In the paper model the same anomaly is a stale read, which need not have lost anything.
    lostKeys: model === "schedule" ? findLostWrites(anomalies) : new Map(),
  };
}

/** The marks for the picture of one case, where only the op whose write that case lost keeps its ✕. */
export function narrowMarks({ involved, lostKeys }: Marks, { kind, ops }: Case): Marks {
  const lostWriter = kind === "stale_generation" ? ops[1]?.id : undefined;
  const keys = lostWriter === undefined ? undefined : lostKeys.get(lostWriter);
  return { involved, lostKeys: new Map(lostWriter !== undefined && keys !== undefined ? [[lostWriter, keys]] : []) };
}

/**
 * Whether the limit on findings may have cut off a lost write. A report lists a second finding of one level only once
 * it has listed all those of the levels below.
 */
export function mayOmitLostWrites({ model, truncated, anomalies }: Report): boolean {
  if (!truncated || model !== "schedule") return false;
  const count = (kind: string): number => anomalies.filter(({ anomaly }) => anomaly === kind).length;
  const higherKinds = ANOMALIES.schedule.slice(ANOMALIES.schedule.indexOf("stale_generation") + 1);
  return count("stale_generation") > 0 && higherKinds.every((kind) => count(kind) <= 1);
}
