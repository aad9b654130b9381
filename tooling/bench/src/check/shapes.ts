import type { Level, TraceOp } from "@noclobber/anomaly";

/** A kind of trace, at any size. */
export interface Shape {
  /** What a check of it must find, so that a wrong answer cannot count as a quick one. */
  level: Level;
  op(index: number, size: number): TraceOp;
}

/** A fixed, well-mixed fraction from 0 to 1 for each pair of integers. */
function noise(index: number, salt: number): number {
  let bits = Math.imul(index + 1, 0x9e3779b1) ^ Math.imul(salt + 1, 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 15), 0x2c1b3c6d);
  bits = Math.imul(bits ^ (bits >>> 12), 0x297a2d39);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
}

/** One key for every ten ops, a few of them far more used than the rest. */
function skewedKey(index: number, size: number, salt: number): string {
  return `notes/${Math.floor((size / 10) * noise(index, salt) ** 3)}`;
}

function idAndAgent(index: number): { id: string; agent: string } {
  return { id: `op${index}`, agent: `agent${index % 8}` };
}

function previousOp(index: number): string[] {
  return index > 0 ? [`op${index - 1}`] : [];
}

/** Eight agents at once. Each op reads two keys and writes one; some use a tool, or depend on an earlier op. */
function mixed(index: number, size: number): TraceOp & { read_at: number; commit_at: number } {
  const key = skewedKey(index, size, 0);
  return {
    ...idAndAgent(index),
    read_set: [key, skewedKey(index, size, 1)],
    write_set: [key],
    ...(index % 5 === 0 && { tools_read: [`tool${index % 7}`] }),
    ...(index % 1000 === 1 && { tools_written: [`tool${index % 7}`] }),
    ...(index % 4 === 0 && index >= 20 && { depends_on: [`op${index - 20}`] }),
    read_at: 10 * index + 1,
    commit_at: 10 * index + 2 + Math.floor(150 * noise(index, 2)),
  };
}

const hot = { read_set: ["hot"], write_set: ["hot"] };

export const SHAPES: Record<string, Shape> = {
  mixed: { level: "l1", op: mixed },
  // With nothing to find, no rule can stop early.
  clean: { level: "l4", op: (index, size) => ({ ...mixed(index, size), commit_at: 10 * index + 5 }) },
  // As under snapshot isolation: writers never overlap, so only the conflict graph shows the cycles.
  "write-skew": {
    level: "l4",
    op: (index, size) => {
      const ownKey = (op: number): string => `${op % 16}/${skewedKey(op, size / 16, 0)}`;
      const read_set = [ownKey(index), ownKey(index % 1000 < 2 ? index ^ 1 : index + 5)];
      return {
        ...idAndAgent(index),
        read_set,
        write_set: [ownKey(index)],
        read_at: 10 * index + 1,
        commit_at: 10 * index + 75,
      };
    },
  },
  shuffled: { level: "l1", op: (index, size) => mixed((index * 611_953) % size, size) },
  nanoseconds: {
    level: "l1",
    op: (index, size) => {
      const op = mixed(index, size);
      const since1970 = (time: number): bigint => 1_790_000_000_000_000_000n + BigInt(time) * 997n;
      return { ...op, read_at: since1970(op.read_at), commit_at: since1970(op.commit_at) };
    },
  },
  "hot-key": {
    level: "l1",
    op: (index) => ({ ...idAndAgent(index), ...hot, read_at: 10 * index + 1, commit_at: 10 * index + 75 }),
  },
  "all-overlap": {
    level: "l1",
    op: (index, size) => ({ ...idAndAgent(index), ...hot, read_at: index, commit_at: size + index }),
  },
  chain: {
    level: "l4",
    op: (index) => ({
      ...idAndAgent(index),
      ...hot,
      depends_on: previousOp(index),
      read_at: 10 * index + 1,
      commit_at: 10 * index + 5,
    }),
  },
  // Every pair of writers overlaps, and only the chain shows that none is a finding.
  "overlapping-chain": {
    level: "l4",
    op: (index, size) => ({
      ...idAndAgent(index),
      write_set: [`key${Math.floor(1000 * noise(index, 0))}`],
      depends_on: previousOp(index),
      read_at: index,
      commit_at: size + index,
    }),
  },
  // The same, in rounds of four ops that each wait for all of the round before.
  "overlapping-rounds": {
    level: "l4",
    op: (index, size) => {
      const first = index - (index % 4);
      const depends_on = first === 0 ? [] : [1, 2, 3, 4].map((back) => `op${first - back}`);
      const write_set = [`${index % 4}/${skewedKey(index, size, 0)}`];
      return { ...idAndAgent(index), write_set, depends_on, read_at: index, commit_at: size + index };
    },
  },
  paper: {
    level: "l0",
    op: (index) => {
      const cell = `cell${index % 100}`;
      const readValue = index < 200 ? "NULL" : `draft ${index - 200}`;
      return {
        agent: idAndAgent(index).agent,
        read_set: [cell],
        read_values: { [cell]: readValue },
        read_time: Math.max(0, index - 150),
        write_set: [cell],
        write_values: { [cell]: `draft ${index}` },
        write_time: index,
      };
    },
  },
};
