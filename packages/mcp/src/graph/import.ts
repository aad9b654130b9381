// Joins a file of the reference server to the graph. Each fact is imported once, whichever file it comes in again, so
// what an agent has deleted since stays deleted.

import { readFile, stat } from "node:fs/promises";
import type { Memory, Transaction } from "@noclobber/memory";
import { batchesOf, fileError, NoclobberError } from "@noclobber/memory/internal";
import { pluralize, quote } from "@noclobber/text";
import { type Contents, contentsOf } from "./file.js";
import { digestOf, type Entity, entityIn, type Layout, without } from "./layout.js";

export interface Imported {
  /** False if a file with these very bytes had been imported before. */
  readonly isNew: boolean;
  readonly summary: string;
  readonly problems: readonly string[];
}

/** It goes into one transaction. */
const MAX_FILE_BYTES = 2 ** 27;
const [FACTS_PER_KEY, MAX_PROBLEMS] = [100_000, 1000];

/** The hashes of the facts that any file has brought. */
class Facts {
  readonly added = new Set<string>();
  readonly #known: ReadonlySet<string>;

  constructor(known: readonly string[]) {
    this.#known = new Set(known);
  }

  isNew(...fact: string[]): boolean {
    const hash = digestOf(JSON.stringify(fact)).slice(0, 16);
    if (!this.#known.has(hash)) this.added.add(hash);
    return !this.#known.has(hash);
  }
}

async function joinEntities(
  tx: Transaction,
  layout: Layout,
  given: readonly Entity[],
  facts: Facts,
  problems: string[],
): Promise<number> {
  const stored = await tx.items(given.map(({ name }) => layout.entity(name)));
  const joined = new Map<string, Entity>();
  for (const [at, { name, entityType, observations: all }] of given.entries()) {
    const [isNew, observations] = [
      facts.isNew("entity", name, entityType),
      all.filter((text) => facts.isNew("observation", name, text)),
    ];
    const old = joined.get(name) ?? (stored[at] && entityIn(stored[at]));
    if (isNew && old !== undefined && old.entityType !== entityType)
      problems.push(
        `The entity ${quote(name)} has the type ${quote(entityType)} in the file, but stays ${quote(old.entityType)}.`,
      );
    const more = without(observations, old?.observations ?? []);
    if (old === undefined && (isNew || more.length > 0)) joined.set(name, { name, entityType, observations });
    else if (old !== undefined && more.length > 0)
      joined.set(name, { ...old, observations: [...old.observations, ...more] });
  }
  for (const [name, entity] of joined) tx.put(layout.entity(name), entity);
  return joined.size;
}

async function join(
  tx: Transaction,
  layout: Layout,
  path: string,
  hash: string,
  read: () => Contents,
): Promise<Imported> {
  const [marker, factsPrefix] = [`${layout.graph}imported/file/${hash}`, `${layout.graph}imported/facts/`];
  const earlier = await tx.get<{ problems: string[] }>(marker);
  if (earlier !== undefined)
    return { isNew: false, summary: `${path} was imported before.`, problems: earlier.problems };

  const contents = read();
  const [facts, found] = [
    new Facts((await tx.list<string[]>(factsPrefix)).items.flatMap(({ value }) => value)),
    [...contents.problems],
  ];
  const entities = await joinEntities(tx, layout, contents.entities, facts, found);
  const relations = contents.relations.filter(({ from, to, relationType }) =>
    facts.isNew("relation", from, to, relationType),
  );
  for (const relation of relations) layout.putRelation(tx, relation);

  const problems = [
    ...found.slice(0, MAX_PROBLEMS),
    ...(found.length > MAX_PROBLEMS ? [`And ${pluralize(found.length - MAX_PROBLEMS, "more problem")}.`] : []),
  ];
  tx.put(marker, { problems }, { text: false });
  for (const [at, hashes] of [...batchesOf([...facts.added], FACTS_PER_KEY)].entries())
    tx.put(`${factsPrefix}${hash}-${at}`, hashes, { text: false });
  return {
    isNew: true,
    summary: `Imported from ${path}, which is left as it is: entities ${entities}, relations ${relations.length}.`,
    problems,
  };
}

export async function importFile(
  memory: Memory,
  layout: Layout,
  path: string,
  signal?: AbortSignal,
): Promise<Imported> {
  const failed = (error: unknown): never => {
    throw fileError(error, path);
  };
  if ((await stat(path).catch(failed)).size > MAX_FILE_BYTES)
    throw new NoclobberError(
      "too_large",
      `${path} is over ${pluralize(MAX_FILE_BYTES, "byte")}. Split it between lines, and import each part.`,
    );
  const bytes = await readFile(path).catch(failed);
  return memory.transact({ maxAttempts: 100, signal }, (tx) =>
    join(tx, layout, path, digestOf(bytes), () => contentsOf(bytes)),
  );
}
