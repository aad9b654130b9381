import type { RawAccess, Sighting } from "./detector.js";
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

/** Puts names to what the threads reported, and lists each pair of sites once. */
export function collectRaces(threads: readonly { name: string; sightings: readonly Sighting[] }[]): Race[] {
  const named = ({ thread, kind, site }: RawAccess): Access => {
    const { name: role = "", sightings = [] } = threads[thread] ?? {};
    const sighting = sightings.find((seen) => seen.type === "site" && seen.site === site);
    return { role, kind: KINDS[kind], site: sighting?.type === "site" ? sighting.name : "an unknown place" };
  };
  const races = new Map<string, Race>();
  for (const sighting of threads.flatMap(({ sightings }) => sightings)) {
    if (sighting.type !== "race") continue;
    const accesses: Race["accesses"] = [named(sighting.accesses[0]), named(sighting.accesses[1])];
    const identity = JSON.stringify([sighting.region, accesses.map(({ kind, site }) => kind + site).sort()]);
    if (!races.has(identity)) races.set(identity, { name: sighting.region, index: sighting.index, accesses });
  }
  return [...races.values()];
}

export function describeRace({ name, index, accesses }: Race): string {
  return [
    `Race on ${name}[${index}]:`,
    ...accesses.map(({ role, kind, site }) => `  ${kind} by ${role} at ${site}`),
  ].join("\n");
}
