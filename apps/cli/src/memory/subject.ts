// Users of the knowledge graph know an entity by its name, and not by its key.
import { NoclobberError } from "@noclobber/errors";
import { Layout } from "@noclobber/mcp/internal/store";
import type { Memory } from "@noclobber/memory";
import { quote } from "@noclobber/text";
import type { MemoryFlags } from "./flags.js";

/** A key, and for an entity the prefixes of the relations from it and to it. */
export interface Subject {
  readonly key: string;
  readonly prefixes: readonly string[];
}

async function hasHistory(memory: Memory, key: string): Promise<boolean> {
  return (await memory.versions(key, { limit: 1 })).length > 0;
}

export async function findEntity(
  memory: Memory,
  name: string,
  { namespace }: MemoryFlags,
  noun = "entity",
): Promise<Subject> {
  const layout = new Layout(namespace);
  const key = layout.entity(name);
  if (await hasHistory(memory, key)) return { key, prefixes: [layout.outbound(name), layout.inbound(name)] };
  throw new NoclobberError("not_found", `There is no ${noun} ${quote(name)}. See noclobber memory list.`);
}

/** The key of that name or, if there never was one, the entity. */
export async function findKeyOrEntity(memory: Memory, name: string, flags: MemoryFlags): Promise<Subject> {
  if (await hasHistory(memory, name)) return { key: name, prefixes: [] };
  return findEntity(memory, name, flags, "key or entity");
}
