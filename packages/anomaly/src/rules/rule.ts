import type { History } from "../table/by-key.js";
import type { Table } from "../table/table.js";

/** Takes one finding, with `other` NONE if it concerns one op. Returns false when it wants no more. */
export type Emit = (key: string, op: number, other: number, overwrote?: boolean) => boolean;

/** Finds one kind of anomaly. Its time is linear in the trace plus the findings taken, not the findings that exist. */
export type Rule = (table: Table, history: History, emit: Emit) => void;
