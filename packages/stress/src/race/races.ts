import type { DetectorEvent, RawAccess } from "./detector.js";
import { KINDS } from "./shadow.js";

/** One side of a race: who made the access, of which kind, and in which code. */
export interface Access {
  role: string;
  kind: (typeof KINDS)[number];
  site: string;
}

/** Two accesses to one cell that nothing orders, at least one of them a write. */
export interface Race {
  name: string;
  index: number;
  accesses: [Access, Access];
}

/** Turns the threads' numbered reports into races with names, and lists each pair of sites once. */
export function collectRaces(threads: readonly { name: string; events: readonly DetectorEvent[] }[]): Race[] {
  const toAccess = ({ thread, kind, site }: RawAccess): Access => {
    const { name: role = "", events = [] } = threads[thread] ?? {};
    const event = events.find((candidate) => candidate.type === "site" && candidate.site === site);
    return { role, kind: KINDS[kind], site: event?.type === "site" ? event.name : "an unknown place" };
  };
  const races = new Map<string, Race>();
  for (const event of threads.flatMap(({ events }) => events)) {
    if (event.type !== "race") continue;
    const accesses: Race["accesses"] = [toAccess(event.accesses[0]), toAccess(event.accesses[1])];
    const identity = JSON.stringify([event.region, accesses.map(({ kind, site }) => kind + site).sort()]);
    if (!races.has(identity)) races.set(identity, { name: event.region, index: event.index, accesses });
  }
  return [...races.values()];
}

export function describeRace({ name, index, accesses }: Race): string {
  return [
    `Race on ${name}[${index}]:`,
    ...accesses.map(({ role, kind, site }) => `  ${kind} by ${role} at ${site}`),
  ].join("\n");
}
