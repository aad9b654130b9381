import type { WriteHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";

/** Receives one violation. `other` is NONE if it involves only one op. Returns false to stop the rule. */
export type Emit = (key: string, op: number, other: number, overwrote?: boolean) => boolean;

/** Finds one kind of anomaly, in time linear in the trace and the violations emitted, however many more exist. */
export type Rule = (table: Table, history: WriteHistory, emit: Emit) => void;
