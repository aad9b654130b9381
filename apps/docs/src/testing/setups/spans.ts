// The spans of two agents that both read a file and then write it, as Langfuse exports them.
import { write } from "@noclobber-tooling/testing";

const timeAt = (second) => new Date(Date.UTC(2026, 2, 1, 10, 0, second)).toISOString();

export function setUp({ project }) {
  const agents = ["planner", "critic"].map((name) => ({
    id: name,
    type: "AGENT",
    name,
    startTime: timeAt(0),
    endTime: timeAt(59),
  }));
  const calls = [
    ["planner", "read_file"],
    ["critic", "read_file"],
    ["critic", "write_file"],
    ["planner", "write_file"],
  ].map(([agent, tool], index) => ({
    id: `call-${index}`,
    type: "TOOL",
    name: tool,
    parentObservationId: agent,
    input: { path: "plan.md" },
    startTime: timeAt(2 * index + 1),
    endTime: timeAt(2 * index + 2),
  }));
  const observations = [...agents, ...calls].map((observation) => ({ traceId: "trace", ...observation }));
  write(project, { "spans.json": JSON.stringify(observations) });
}
