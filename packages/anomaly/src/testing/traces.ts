import fc from "fast-check";

const keysFrom = (names, maxLength) => fc.array(fc.constantFrom(...names), { maxLength });
const rarely = (arbitrary, otherwise) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(otherwise) }, { weight: 1, arbitrary });
const list = (arbitrary, maxLength) => fc.array(arbitrary, { minLength: 1, maxLength, size: "max" });

/** Few keys and few ticks, so that clashes and ties are common. Dependencies point anywhere: ahead, round, or nowhere. */
export function schedules(maxOps = 8) {
  const shapes = fc.record({
    ticks: fc.constantFrom(2, maxOps, 8 * maxOps),
    keys: fc.constantFrom(["x"], ["x", "y", "z"], [..."abcdefghijkl"]),
    causes: fc.constantFrom(0, 1, 3),
  });
  return shapes.chain(({ ticks, keys, causes }) => {
    const op = fc.record({
      read_set: keysFrom(keys, 2),
      write_set: keysFrom(keys, 2),
      tools_read: rarely(keysFrom(["t", "x"], 2), []),
      tools_written: rarely(keysFrom(["t", "x"], 2), []),
      causes: fc.array(fc.nat(maxOps), { maxLength: causes }),
      start: fc.nat(ticks),
      length: fc.nat(Math.min(ticks, 24)),
    });
    return list(op, maxOps).map((ops) =>
      ops.map(({ causes, start, length, ...sets }, index) => ({
        id: `op${index}`,
        ...sets,
        depends_on: causes.map((cause) => `op${cause % (ops.length + 1)}`),
        read_at: start,
        commit_at: start + length,
      })),
    );
  });
}

/** Overlapping writers that near-total dependencies order, so that the few unordered pairs have to be searched out. */
export function tangles(maxOps = 40) {
  const op = fc.record({
    steps: fc.array(fc.integer({ min: -1, max: 5 }), { maxLength: 4 }),
    start: fc.nat(9),
    key: fc.constantFrom("x", "x", "y"),
  });
  return list(op, maxOps).map((ops) =>
    ops.map(({ steps, start, key }, index) => ({
      id: `op${index}`,
      write_set: [key],
      depends_on: steps.map((step) => `op${Math.min(ops.length - 1, Math.max(0, index - step))}`),
      read_at: start,
      commit_at: start + 7,
    })),
  );
}

/** A ring in which each op reads what the next writes, among other ops, so that the shortest cycle can be long. */
function rings() {
  return fc.tuple(fc.integer({ min: 2, max: 9 }), schedules(5)).map(([size, noise]) => {
    const key = (index) => "abcdefghi"[index % size];
    const ring = Array.from({ length: size }, (_, index) => ({
      id: `ring${index}`,
      read_set: [key(index + 1)],
      write_set: [key(index)],
      read_at: 1,
      commit_at: 4 + index,
    }));
    return [...ring, ...noise];
  });
}

export function paperTraces(maxOps = 8) {
  const cells = ["x", "y"];
  const value = fc.constantFrom("a", "b", "NULL", "");
  const values = fc.record({ x: value, y: value }, { requiredKeys: [], noNullPrototype: true });
  const effects = fc.array(fc.tuple(fc.constantFrom(...cells), fc.constantFrom("a", "b")), { maxLength: 3 });
  const op = fc.record({
    read_set: keysFrom(cells, 2),
    write_set: keysFrom(cells, 2),
    read_values: values,
    write_values: values,
    planned_tool: rarely(fc.constantFrom("t", "u"), null),
    tools_visible_at_read: keysFrom(["t", "u"], 2),
    tools_used: keysFrom(["t", "u"], 1),
    effects: rarely(
      effects.chain((io) =>
        fc.tuple(fc.constant(io), fc.oneof(effects, fc.shuffledSubarray(io, { minLength: io.length }))),
      ),
      [[], []],
    ),
    preds: fc.array(fc.nat(maxOps), { maxLength: 2 }),
    aborted: rarely(fc.constant(true), false),
    start: fc.nat(maxOps),
    length: fc.nat(4),
  });
  return list(op, maxOps).map((ops) =>
    ops.map(({ effects: [io, co], start, length, ...rest }, txn) => ({
      id: `op${txn}`,
      txn,
      agent: "a",
      ...rest,
      io,
      co,
      read_time: start,
      write_time: start + length,
    })),
  );
}

export function shuffled(traces) {
  return traces.chain((ops) => fc.shuffledSubarray(ops, { minLength: ops.length }));
}

/** Traces of every kind above, in any order. */
export function anyTrace() {
  return shuffled(fc.oneof(schedules(), schedules(30), tangles(), rings(), paperTraces(), paperTraces(20)));
}

export const op = (id, read_set, write_set, read_at, commit_at, more = {}) => ({
  id,
  read_set,
  write_set,
  read_at,
  commit_at,
  ...more,
});

export const paperOp = (agent, reads, writes, read_time, write_time, more = {}) => ({
  agent,
  read_set: Object.keys(reads),
  read_values: reads,
  write_set: Object.keys(writes),
  write_values: writes,
  read_time,
  write_time,
  ...more,
});

export const LOST_UPDATE = [
  op("a", ["n"], ["n"], 1, 4, { agent: "alice" }),
  op("b", ["n"], ["n"], 2, 3, { agent: "bob" }),
];
export const WRITE_SKEW = [op("a", ["x", "y"], ["x"], 1, 3), op("b", ["x", "y"], ["y"], 2, 4)];

export const jsonLines = (ops) => `${ops.map((record) => JSON.stringify(record)).join("\n")}\n`;

/** The error that a call throws. */
export function thrownBy(call) {
  try {
    call();
  } catch (error) {
    return error;
  }
  throw new Error("Nothing was thrown");
}
