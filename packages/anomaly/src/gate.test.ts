import { expect, test } from "vitest";
import { analyze, gate } from "./index.js";
import { LOST_UPDATE, op, paperOp, thrownBy, WRITE_SKEW } from "./testing/traces.js";

const ALL_FOUR = [
  ...LOST_UPDATE,
  op("c", [], [], 0, 1, { depends_on: ["a"] }),
  op("d", [], [], 0, 9, { tools_read: ["t"] }),
  op("e", [], [], 5, 6, { tools_written: ["t"] }),
];
const dispositions = (ops, policy) => gate(analyze(ops), policy).remediations.map(({ disposition }) => disposition);

test("each finding gets its remediation, and the default policy's disposition", () => {
  expect(gate(analyze(ALL_FOUR))).toEqual({
    safe: false,
    level: "l0",
    abort: true,
    remediations: [
      {
        anomaly: "causal_cascade",
        remediation: { kind: "enforce_causal_order", dependent: "c", cause: "a" },
        disposition: "abort",
      },
      {
        anomaly: "stale_generation",
        remediation: { kind: "reread_and_regenerate", op: "a", key: "n" },
        disposition: "require_approval",
      },
      {
        anomaly: "phantom_tool",
        remediation: { kind: "pin_tool_registry", op: "d", tool: "t" },
        disposition: "auto_remediate",
      },
      {
        anomaly: "tool_effect_reorder",
        remediation: { kind: "serialize_writers", ops: ["a", "b"], key: "n" },
        disposition: "auto_remediate",
      },
    ],
  });
});

test("a policy moves both thresholds, and abort comes first", () => {
  expect(dispositions(ALL_FOUR, { abort_at_or_below: "l1", require_approval_at_or_below: "l2" })).toEqual([
    "abort",
    "abort",
    "require_approval",
    "auto_remediate",
  ]);
  expect(dispositions(ALL_FOUR, { abort_at_or_below: "l2", require_approval_at_or_below: "l0" })).toEqual([
    "abort",
    "abort",
    "abort",
    "auto_remediate",
  ]);
});

test("a paper trace's anomalies are ranked as in the schedule model", () => {
  const stale = [paperOp("a", { x: "NULL" }, {}, 0, 2), paperOp("b", {}, { x: "1" }, 0, 1)];
  expect(gate(analyze(stale))).toMatchObject({
    level: "l0",
    abort: false,
    remediations: [{ disposition: "require_approval" }],
  });
});

test("a cycle at l4 asks approval to regenerate the op whose read went stale", () => {
  expect(gate(analyze(WRITE_SKEW), { abort_at_or_below: "l4" })).toEqual({
    safe: false,
    level: "l4",
    abort: false,
    remediations: [
      {
        anomaly: "serialization_cycle",
        remediation: { kind: "reread_and_regenerate", op: "b", key: "x" },
        disposition: "require_approval",
      },
    ],
  });
});

test("a report that has been through JSON gives the same decision", () => {
  const report = analyze(ALL_FOUR);
  expect(gate(JSON.parse(JSON.stringify(report)))).toEqual(gate(report));
});

test.for([{ abort_at_or_below: "l5" }, { require_approval_at_or_below: 1 }, { abortAtOrBelow: "l3" }])(
  "the policy %o is refused",
  (policy) => {
    expect(thrownBy(() => gate(analyze(LOST_UPDATE), policy)).code).toBe("invalid_option");
  },
);
