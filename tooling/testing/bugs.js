// Known bugs, each of which is fixed if `isFixed` is true. `run(tasks)` starts the tasks, which yield with `task.point()`.
import assert from "node:assert/strict";

/** A lock as users write one, from promises, of which the scheduler knows nothing. */
export function promiseLock() {
  let tail = Promise.resolve();
  return (section) => {
    const result = tail.then(section);
    tail = result.catch(() => {});
    return result;
  };
}

const unlocked = (section) => section();
const lockIf = (isFixed) => (isFixed ? promiseLock() : unlocked);

async function lostUpdate(run, isFixed) {
  const locked = lockIf(isFixed);
  let counter = 0;
  const add = (task) =>
    locked(async () => {
      const seen = counter;
      await task.point("generate");
      counter = seen + 1;
    });
  await run({ a: add, b: add });
  assert.equal(counter, 2);
}

async function checkThenAct(run, isFixed) {
  const locked = lockIf(isFixed);
  const owners = [];
  const claim = async (task) => {
    await task.point("look for work");
    await locked(async () => {
      if (owners.length > 0) return;
      await task.point("claim");
      owners.push(task.name);
    });
  };
  await run({ a: claim, b: claim });
  assert.equal(owners.length, 1);
}

async function writeSkew(run, isFixed) {
  const locked = lockIf(isFixed);
  const onCall = { a: true, b: true };
  const leave = (other) => (task) =>
    locked(async () => {
      await task.point("read the rota");
      const isCovered = onCall[other];
      await task.point("sign off");
      if (isCovered) onCall[task.name] = false;
    });
  await run({ a: leave("b"), b: leave("a") });
  assert.ok(onCall.a || onCall.b);
}

/** A stack that pops by compare-and-swap. The fix compares a version too. */
async function aba(run, isFixed) {
  const nodeBelow = { x: "y", y: "z", z: null };
  let top = { node: "x", version: 0 };
  const replaceTop = async (task, next) => {
    for (;;) {
      const seen = top;
      const node = next(seen.node);
      await task.point("compare and swap");
      if (top.node !== seen.node || (isFixed && top.version !== seen.version)) continue;
      top = { node, version: top.version + 1 };
      return seen.node;
    }
  };
  const owned = [];
  const pop = (task) => replaceTop(task, (node) => nodeBelow[node]);
  const push = (task, node) =>
    replaceTop(task, (under) => {
      nodeBelow[node] = under;
      return node;
    });
  await run({
    a: async (task) => void owned.push(await pop(task)),
    b: async (task) => {
      const first = await pop(task);
      owned.push(await pop(task));
      await push(task, first);
    },
  });
  assert.ok(!owned.includes(top.node) && owned[0] !== owned[1]);
}

async function lockInversion(run, isFixed) {
  const x = promiseLock();
  const y = promiseLock();
  const holdBoth = (outer, inner) => (task) =>
    outer(async () => {
      await task.point("take the second lock");
      await inner(() => task.point("work"));
    });
  await run({ a: holdBoth(x, y), b: isFixed ? holdBoth(x, y) : holdBoth(y, x) });
}

/**
 * A cache that is filled with a value that has just been invalidated. It takes three switches in order: the writer
 * evicts; the reader misses and loads; the writer stores and evicts again; the reader fills. Each also has other work
 * in between, of `otherSteps` steps. The fix fills only if no eviction came since its miss.
 */
export async function staleFill(run, isFixed, otherSteps = 4) {
  let stored = "old";
  let cached = "old";
  let evictions = 0;
  const otherWork = async (task) => {
    for (let done = 0; done < otherSteps; done++) await task.point("other work");
  };
  const evict = () => {
    cached = null;
    evictions++;
  };
  await run({
    writer: async (task) => {
      await otherWork(task);
      evict();
      await task.point("store");
      stored = "new";
      await otherWork(task);
      evict();
    },
    reader: async (task) => {
      await task.point("look up");
      if (cached !== null) return;
      const missedAt = evictions;
      await otherWork(task);
      const loaded = stored;
      await task.point("fill");
      if (!isFixed || evictions === missedAt) cached = loaded;
    },
  });
  assert.notEqual(cached, "old");
}

/** `switches` is the fewest changes of task with which the bug shows. */
export const BUGS = {
  "a lost update": { play: lostUpdate, switches: 2 },
  "check-then-act": { play: checkThenAct, switches: 2 },
  "write skew": { play: writeSkew, switches: 2 },
  "an ABA": { play: aba, switches: 2 },
  "a lock inversion": { play: lockInversion, switches: 2, reason: "deadlock" },
  "a stale fill, after three ordered switches": { play: staleFill, switches: 3 },
};
