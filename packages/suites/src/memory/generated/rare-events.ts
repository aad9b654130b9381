// The rare events that the programs must reach. If one never happened, the result is inconclusive and not a pass.
import type { StaleRead } from "@noclobber/memory";
import { type CommandRecord, lastAttemptOf } from "./records.js";
import type { ScopeResult } from "./run-program.js";

type Count = (scope: ScopeResult) => number;

function countCommands(matches: (record: CommandRecord) => unknown): Count {
  return ({ records }) => records.filter(matches).length;
}

function countConflicts(call: string, matches: (change: StaleRead) => boolean): Count {
  return countCommands(
    (record) => record.command.call === call && record.conflicts.some(({ changes }) => changes.some(matches)),
  );
}

/** The commits that were flushed together with the next agent's commit. */
const sharedFlushes: Count = ({ replay: { commits }, flushes }) =>
  commits.filter(({ op }, index) => !flushes.includes(op.version) && commits[index + 1]?.record).length;

const RARE_EVENTS: Readonly<Record<string, Count>> = {
  retries: countCommands(({ attempts }) => attempts.length > 1),
  "caught restarts": countCommands(
    ({ command, attempts }) =>
      "catchesErrors" in command && command.catchesErrors && attempts.flat().some(({ error }) => error === "conflict"),
  ),
  "later pages": countCommands(({ attempts }) => attempts.flat().some(({ pages }) => pages.length > 1)),
  "failed conditions": countCommands(
    ({ command, error }) => (command.call === "transact" || command.call === "write") && error === "conflict",
  ),
  "reused idempotency keys": countCommands(({ error }) => error === "idempotency_mismatch"),
  "shared flushes": sharedFlushes,
  "conflicts by expiry": countConflicts("transact", ({ expired }) => expired === true),
  sweeps: ({ replay }) => replay.commits.filter(({ record }) => record === null).length,
  claims: countCommands(({ command }) => command.call === "transact" && command.claim !== undefined),
  peeks: countCommands((record) => lastAttemptOf(record).some(({ step }) => step.call === "peek")),
  "stale session writes": countConflicts("session-write", ({ via }) => via === "key"),
  "session phantoms": countConflicts("session-write", ({ via }) => via === "search"),
};

export function countRareEvents(scopes: readonly ScopeResult[]): [name: string, count: number][] {
  const counts = Object.entries(RARE_EVENTS).map(([name, count]): [string, number] => [
    name,
    scopes.reduce((sum, scope) => sum + count(scope), 0),
  ]);
  return [...counts, ["runs in several scopes", Number(scopes.length > 1)]];
}
