// Merges a file of the reference server into the graph. Each fact is imported once, even if it comes again in another
// file, so what an agent has deleted since stays deleted.

import { readFile, stat } from "node:fs/promises";
import type { Memory, Transaction } from "@noclobber/memory";
import { batchesOf, fileError, NoclobberError } from "@noclobber/memory/internal";
import { pluralize, quote } from "@noclobber/text";
import { parseGraphFile } from "./file.js";
import { difference, type Entity, type Layout, parseEntity, sha256 } from "./layout.js";

export interface ImportReport {
  /** False if a file with these very bytes had been imported before. */
  readonly isNew: boolean;
  readonly summary: string;
  readonly problems: readonly string[];
}

/** A file is imported in one transaction, which limits its size. */
const MAX_FILE_BYTES = 2 ** 27;
/** How many hashes of imported facts are stored under one key. */
const FACTS_PER_KEY = 100_000;
const FACT_HASH_CHARS = 16;
const MAX_PROBLEMS = 1000;
const MAX_ATTEMPTS = 100;

/** The hashes of the facts that have been imported, from any file. */
class ImportedFacts {
  /** The hashes that this import adds. */
  readonly added = new Set<string>();
  readonly #earlier: ReadonlySet<string>;

  constructor(earlier: readonly string[]) {
    this.#earlier = new Set(earlier);
  }

  /** Records a fact, and returns true, unless an earlier import brought it. */
  addIfNew(...fact: string[]): boolean {
    const hash = sha256(JSON.stringify(fact)).slice(0, FACT_HASH_CHARS);
    if (this.#earlier.has(hash)) return false;
    this.added.add(hash);
    return true;
  }
}

/** Returns how many entities it created or extended. */
async function mergeEntities(
  tx: Transaction,
  layout: Layout,
  fromFile: readonly Entity[],
  facts: ImportedFacts,
  problems: string[],
): Promise<number> {
  const stored = await tx.items(fromFile.map(({ name }) => layout.entity(name)));
  const merged = new Map<string, Entity>();
  for (const [index, entity] of fromFile.entries()) {
    const { name, entityType } = entity;
    const isNew = facts.addIfNew("entity", name, entityType);
    const observations = entity.observations.filter((text) => facts.addIfNew("observation", name, text));
    const existing = merged.get(name) ?? (stored[index] && parseEntity(stored[index]));
    if (existing === undefined) {
      if (isNew || observations.length > 0) merged.set(name, { name, entityType, observations });
      continue;
    }
    if (isNew && existing.entityType !== entityType)
      problems.push(
        `The entity ${quote(name)} has the type ${quote(entityType)} in the file, but stays ${quote(existing.entityType)}.`,
      );
    const added = difference(observations, existing.observations);
    if (added.length > 0) merged.set(name, { ...existing, observations: [...existing.observations, ...added] });
  }
  for (const [name, entity] of merged) tx.put(layout.entity(name), entity);
  return merged.size;
}

function limitProblems(problems: string[]): string[] {
  if (problems.length <= MAX_PROBLEMS) return problems;
  return [...problems.slice(0, MAX_PROBLEMS), `And ${pluralize(problems.length - MAX_PROBLEMS, "more problem")}.`];
}

async function mergeFile(tx: Transaction, layout: Layout, path: string, bytes: Buffer): Promise<ImportReport> {
  const hash = sha256(bytes);
  const markerKey = `${layout.graph}imported/file/${hash}`;
  const factsPrefix = `${layout.graph}imported/facts/`;
  const marker = await tx.get<{ problems: string[] }>(markerKey);
  if (marker !== undefined) return { isNew: false, summary: `${path} was imported before.`, problems: marker.problems };

  const contents = parseGraphFile(bytes);
  const storedHashes = await tx.list<string[]>(factsPrefix);
  const facts = new ImportedFacts(storedHashes.items.flatMap(({ value }) => value));
  const entityCount = await mergeEntities(tx, layout, contents.entities, facts, contents.problems);
  const relations = contents.relations.filter(({ from, to, relationType }) =>
    facts.addIfNew("relation", from, to, relationType),
  );
  for (const relation of relations) layout.putRelation(tx, relation);

  const problems = limitProblems(contents.problems);
  tx.put(markerKey, { problems }, { text: false });
  for (const [index, hashes] of [...batchesOf([...facts.added], FACTS_PER_KEY)].entries())
    tx.put(`${factsPrefix}${hash}-${index}`, hashes, { text: false });
  return {
    isNew: true,
    summary: `Imported from ${path}, which is left as it is: entities ${entityCount}, relations ${relations.length}.`,
    problems,
  };
}

export async function importFile(
  memory: Memory,
  layout: Layout,
  path: string,
  signal?: AbortSignal,
): Promise<ImportReport> {
  const throwFileError = (error: unknown): never => {
    throw fileError(error, path);
  };
  const { size } = await stat(path).catch(throwFileError);
  if (size > MAX_FILE_BYTES)
    throw new NoclobberError(
      "too_large",
      `${path} is over ${pluralize(MAX_FILE_BYTES, "byte")}. Split it between lines, and import each part.`,
    );
  const bytes = await readFile(path).catch(throwFileError);
  return memory.transact({ maxAttempts: MAX_ATTEMPTS, signal }, (tx) => mergeFile(tx, layout, path, bytes));
}
