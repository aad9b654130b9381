// A search's filter, with the same meaning as in InMemoryStore: order compares as numbers, and equality is `===`.
import type { Item } from "@langchain/langgraph";

const isAmong = (actual: unknown, list: unknown): boolean => Array.isArray(list) && list.includes(actual);

const OPERATORS = new Map<string, (actual: unknown, operand: unknown) => boolean>([
  ["$eq", (actual, operand) => actual === operand],
  ["$ne", (actual, operand) => actual !== operand],
  ["$gt", (actual, operand) => Number(actual) > Number(operand)],
  ["$gte", (actual, operand) => Number(actual) >= Number(operand)],
  ["$lt", (actual, operand) => Number(actual) < Number(operand)],
  ["$lte", (actual, operand) => Number(actual) <= Number(operand)],
  ["$in", isAmong],
  ["$nin", (actual, operand) => !isAmong(actual, operand)],
]);

function satisfies(actual: unknown, condition: unknown): boolean {
  if (typeof condition !== "object" || condition === null) return actual === condition;
  return Object.entries(condition).every(([name, operand]) => OPERATORS.get(name)?.(actual, operand));
}

export function matchesFilter({ value }: Item, filter: Record<string, unknown> | undefined): boolean {
  return Object.entries(filter ?? {}).every(([field, condition]) => satisfies(value?.[field], condition));
}
