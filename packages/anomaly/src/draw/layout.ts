// Where each op goes in a timeline: its agent's lane, and a row within that lane.
import type { OpWindow } from "../report/report.js";
import type { Axis } from "./axis.js";

export interface Lane {
  /** Empty for the ops that name no agent. */
  readonly agent: string;
  readonly firstRow: number;
  readonly rowCount: number;
}

export interface Layout {
  readonly lanes: readonly Lane[];
  /** The ops of each row, in order of time. */
  readonly rows: readonly (readonly OpWindow[])[];
}

/** A lane for each agent, with a further row wherever that agent's own ops overlap. */
export function layOut(ops: readonly OpWindow[], { stepOf }: Axis): Layout {
  const rowsByAgent = new Map<string, OpWindow[][]>();
  for (const op of ops.toSorted((a, b) => stepOf(a.read_at) - stepOf(b.read_at))) {
    const agent = op.agent ?? "";
    const agentRows = rowsByAgent.get(agent) ?? [];
    rowsByAgent.set(agent, agentRows);
    // A row is never empty, and its last op ends last.
    const freeRow = agentRows.find((row) => stepOf((row.at(-1) as OpWindow).commit_at) < stepOf(op.read_at));
    if (freeRow === undefined) agentRows.push([op]);
    else freeRow.push(op);
  }
  const lanes: Lane[] = [];
  const rows: OpWindow[][] = [];
  for (const [agent, agentRows] of rowsByAgent) {
    lanes.push({ agent, firstRow: rows.length, rowCount: agentRows.length });
    rows.push(...agentRows);
  }
  return { lanes, rows };
}
