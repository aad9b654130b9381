// Roles for real threads and processes.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";

/** A lock as a user writes one. Nothing in it speaks to the race detector. */
function locked(word, section) {
  while (Atomics.compareExchange(word, 0, 0, 1) !== 0) Atomics.wait(word, 0, 1);
  section();
  Atomics.store(word, 0, 0);
  Atomics.notify(word, 0);
}

/** Holds a role at an unwatched gate until `turn` comes, which forces an order that the detector cannot see. */
function inTurn(gate, turn, section) {
  for (let now = Atomics.load(gate, 0); now !== turn; now = Atomics.load(gate, 0)) Atomics.wait(gate, 0, now);
  section();
  Atomics.add(gate, 0, 1);
  Atomics.notify(gate, 0);
}

/** The barrier inside makes every role's work overlap, even on one core. */
const together = (roleFunction) => (role) =>
  role.work(async () => {
    await role.barrier();
    return roleFunction(role);
  });

function increment(counter) {
  counter[0] = counter[0] + 1;
}

export const count = together(({ memory, data }) => {
  for (let done = 0; done < 20; done++) {
    if (data.isGuarded) locked(memory.lock, () => increment(memory.counter));
    else increment(memory.counter);
  }
});

const ACTIONS = {
  read: ({ memory }, index = 0) => memory.cells[index],
  write: ({ memory }, index = 0) => Reflect.set(memory.cells, index, 1),
  atomic: ({ memory }, name, ...args) => Atomics[name](memory.cells, ...args),
  method: ({ memory }, name, ...args) => memory.cells[name](...args),
  part: ({ memory }, from, index) => Reflect.set(memory.cells.subarray(from), index, 1),
  probe: ({ probe }, name, ...args) => probe[name](...args),
  throw: () => JSON.parse("{"),
};

/** Does `data.scripts[index]`, one role after the other, so that no two accesses ever collide. */
export const scripted = together((role) =>
  inTurn(role.data.gate, role.index, () => {
    for (const [action, ...args] of role.data.scripts[role.index]) ACTIONS[action](role, ...args);
  }),
);

export const phases = together(async ({ memory, index, barrier, data }) => {
  for (let phase = 0; phase < 6; phase++) {
    if (phase % 2 === index) increment(memory.cells);
    if (data.hasBarrier) await barrier();
  }
});

export const raceThenHang = together(({ memory, data, index }) => {
  increment(memory.cells);
  inTurn(data.gate, index, () => {});
  for (;;);
});

export const greet = together(({ name, data }) => `${name} got ${data}`);

/** Everyone reads a file, and then everyone writes it. */
export const addToFile = together(async ({ data, barrier }) => {
  const seen = Number(readFileSync(data, "utf8"));
  await barrier();
  writeFileSync(data, String(seen + 1));
});

export async function takeTurns({ index, work, barrier }) {
  for (const turn of [0, 1]) {
    if (turn === index) await Promise.all([work(async () => {}), work(async () => {})]);
    await barrier();
  }
}

export const loop = () => {
  for (;;);
};
export const wait = ({ barrier }) => barrier();
export const fail = () => Promise.reject(new RangeError("boom"));
export const failLater = () => new Promise(() => setImmediate(() => JSON.parse("{")));
export const exit = () => process.exit(3);
export const unsendable = () => () => {};

/** Starts a process of its own, notes both ids, and never ends. */
export function breed({ data }) {
  const { pid } = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "ignore" });
  appendFileSync(data, `${process.pid} ${pid} `);
  loop();
}
