// How the knowledge graph maps to keys. It is a stored format. Under the namespace, if there is one:
//
// graph/entity/NAME holds an entity.
// graph/relation/FROM/TO/TYPE holds a relation, and graph/inbound/TO/FROM/TYPE a copy of it.
import { createHash } from "node:crypto";
import type { Item, Transaction } from "@noclobber/memory";
import { NoclobberError, toSegment } from "@noclobber/memory/internal";

export interface Entity {
  name: string;
  entityType: string;
  observations: string[];
}

export interface Relation {
  from: string;
  to: string;
  relationType: string;
}

/** The longest that a name may be inside a key. Three such segments and a namespace fit in one key. */
const MAX_SEGMENT_BYTES = 250;
/** Up to this many texts are looked up in a list directly, which costs less than to make a set of the list. */
const MAX_LINEAR_LOOKUPS = 8;
/** Estimates of the memory that an entity and an observation take, beyond their texts. */
const ENTITY_OVERHEAD_CHARS = 200;
const OBSERVATION_OVERHEAD_CHARS = 16;

export function sha256(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("base64url");
}

/**
 * A name as one segment of a key. A long name is replaced by `%H` and its hash. No escape starts with `%H`, so that
 * cannot collide with another name.
 */
function toKeySegment(name: string): string {
  const escaped = toSegment(name);
  return Buffer.byteLength(escaped) <= MAX_SEGMENT_BYTES ? escaped : `%H${sha256(escaped)}`;
}

/** The keys of one namespace's graph. Each field is a prefix of keys, and ends with a slash unless it is empty. */
export class Layout {
  readonly root: string;
  readonly graph: string;
  readonly entities: string;
  readonly relations: string;

  constructor(namespace: string | undefined) {
    this.root = namespace ? `${toSegment(namespace)}/` : "";
    if (Buffer.byteLength(this.root) > MAX_SEGMENT_BYTES || namespace === "graph")
      throw new NoclobberError(
        "invalid_option",
        `A namespace must have under ${MAX_SEGMENT_BYTES} bytes, and not be "graph".`,
      );
    this.graph = `${this.root}graph/`;
    this.entities = `${this.graph}entity/`;
    this.relations = `${this.graph}relation/`;
  }

  /** A stored key without its namespace. */
  stripRoot(key: string): string {
    return key.slice(this.root.length);
  }

  /** The key of an entity. */
  entity(name: string): string {
    return this.entities + toKeySegment(name);
  }

  /** The prefix of the relations that start at an entity. */
  outbound(name: string): string {
    return `${this.relations}${toKeySegment(name)}/`;
  }

  /** The prefix of the relations that end at an entity. */
  inbound(name: string): string {
    return `${this.graph}inbound/${toKeySegment(name)}/`;
  }

  /** The two keys of a relation, which is stored under each of its ends. */
  relation({ from, to, relationType }: Relation): [outbound: string, inbound: string] {
    const type = toKeySegment(relationType);
    return [`${this.outbound(from)}${toKeySegment(to)}/${type}`, `${this.inbound(to)}${toKeySegment(from)}/${type}`];
  }

  /**
   * Writes both keys of a relation, in order. `findRelations` relies on the inbound key's ordinal being the outbound
   * key's plus one.
   */
  putRelation(tx: Transaction, { from, to, relationType }: Relation): void {
    for (const key of this.relation({ from, to, relationType }))
      tx.put(key, { from, to, relationType }, { text: false });
  }
}

/**
 * Reads a stored entity. It keeps only the fields of the reference server's schema, whatever else another program has
 * stored.
 */
export function parseEntity({ value }: { value?: unknown }): Entity {
  const { name = "", entityType = "", observations } = Object(value);
  const list: unknown[] = Array.isArray(observations) ? observations : [observations ?? []].flat();
  return { name: String(name), entityType: String(entityType), observations: list.map(String) };
}

export function parseRelation({ value }: Item): Relation {
  const { from = "", to = "", relationType = "" } = Object(value);
  return { from: String(from), to: String(to), relationType: String(relationType) };
}

/**
 * The texts that are not among `others`. The two lists are usually one entity's observations at two times, so their
 * common start is skipped first.
 */
export function difference(texts: readonly string[], others: readonly string[]): string[] {
  const firstDifference = texts.findIndex((text, index) => text !== others[index]);
  const tail = firstDifference === -1 ? [] : texts.slice(firstDifference);
  if (tail.length <= MAX_LINEAR_LOOKUPS) return tail.filter((text) => !others.includes(text));
  const excluded = new Set(others);
  return tail.filter((text) => !excluded.has(text));
}

/** About how many characters of memory an entity takes. */
export function estimateEntityChars({ name, observations }: Entity): number {
  return observations.reduce(
    (sum, { length }) => sum + length + OBSERVATION_OVERHEAD_CHARS,
    ENTITY_OVERHEAD_CHARS + name.length,
  );
}
