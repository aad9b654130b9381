// Filters mean what they mean to InMemoryStore: order compares as numbers, and equality is `===`.
import type { Item } from "@langchain/langgraph";

const isAmong = (held: unknown, list: unknown): boolean => Array.isArray(list) && list.includes(held);

const OPERATORS = new Map<string, (held: unknown, given: unknown) => boolean>([
  ["$eq", (held, given) => held === given],
  ["$ne", (held, given) => held !== given],
  ["$gt", (held, given) => Number(held) > Number(given)],
  ["$gte", (held, given) => Number(held) >= Number(given)],
  ["$lt", (held, given) => Number(held) < Number(given)],
  ["$lte", (held, given) => Number(held) <= Number(given)],
  ["$in", isAmong],
  ["$nin", (held, given) => !isAmong(held, given)],
]);

function satisfies(held: unknown, condition: unknown): boolean {
  if (typeof condition !== "object" || condition === null) return held === condition;
  return Object.entries(condition).every(([name, given]) => OPERATORS.get(name)?.(held, given));
}

export function passes({ value }: Item, filter: Record<string, unknown> | undefined): boolean {
  return Object.entries(filter ?? {}).every(([field, condition]) => satisfies(value?.[field], condition));
}
