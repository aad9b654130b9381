// How LangGraph's items map to keys and values. It is a stored format.
import type { Item } from "@langchain/langgraph";
import type { Item as StoredItem } from "@noclobber/memory";
import { fromSegment, toSegment } from "@noclobber/memory/internal";

/** The prefix of a namespace's keys. It ends with a slash, so that the label `a` does not match `ab`. */
export function toKeyPrefix(namespace: readonly string[]): string {
  return namespace.map((label) => `${toSegment(label)}/`).join("");
}

export function toStoredKey(namespace: readonly string[], key: string): string {
  return toKeyPrefix(namespace) + toSegment(String(key));
}

/** Returns null for a key that another program wrote, and that no namespace and key would map to. */
export function toLangGraphItem({ key: stored, value, created_at, updated_at }: StoredItem): Item | null {
  const namespace = stored.split("/").map(fromSegment);
  const key = namespace.pop() as string;
  if (namespace.length === 0 || namespace.includes("") || toStoredKey(namespace, key) !== stored) return null;
  return {
    value: value as Item["value"],
    key,
    namespace,
    createdAt: new Date(created_at),
    updatedAt: new Date(updated_at),
  };
}

/** The parts of a value that one step of a path selects: a field, `[0]`, `*`, `[*]` or `{a,b}`. */
function selectStep(value: unknown, step: string): unknown[] {
  if (typeof value !== "object" || value === null) return [];
  if (step === "*" || step === "[*]") return Object.values(value);
  if (step.startsWith("[")) return Array.isArray(value) ? [value.at(Number(step.slice(1, -1)))] : [];
  if (step.startsWith("{"))
    return step
      .slice(1, -1)
      .split(",")
      .flatMap((path) => selectPath(value, path.trim()));
  return Object.hasOwn(value, step) ? [Reflect.get(value, step)] : [];
}

function selectPath(value: unknown, path: string): unknown[] {
  const steps = path === "$" ? [] : (path.match(/\[[^\]]*\]|\{[^}]*\}|[^.[{]+/g) ?? []);
  let found = [value];
  for (const step of steps) found = found.flatMap((part) => selectStep(part, step));
  return found;
}

/**
 * The text to index an item by, from paths such as `title` or `chapters[*].text`. Returns undefined to index the whole
 * value, and false to index nothing.
 */
export function extractSearchText(
  value: unknown,
  paths: readonly string[] | false | undefined,
): string | false | undefined {
  if (paths === false) return false;
  if (paths === undefined || paths.includes("$")) return undefined;
  const found = paths.flatMap((path) => selectPath(value, path)).filter((part) => part !== undefined && part !== null);
  return found.map((part) => (typeof part === "string" ? part : JSON.stringify(part))).join("\n") || false;
}
