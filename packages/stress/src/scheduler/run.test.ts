import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { scratchFolder } from "@noclobber-tooling/testing";
import { promiseLock } from "@noclobber-tooling/testing/bugs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { assertPassed, explore } from "../scheduler.js";

const never = () => new Promise(() => {});
const both = (body) => (world) => world.run({ a: body, b: body });
const onePoint = (task) => task.point();

/** Two tasks add one to a store, and the final counts of all runs go to `counts`. */
const counter =
  (makeStore, counts, lockOf = () => (section) => section()) =>
  async (world) => {
    const [store, locked] = [makeStore(), lockOf()];
    await store.set(0);
    await both((task) => locked(async () => task.wrap(store).set((await task.wrap(store).get()) + 1)))(world);
    counts.push(await store.get());
  };

describe("a step lasts until the task's next point, whatever it awaits", () => {
  const inMemory = (wait) => () => {
    let n = 0;
    return {
      get: () => wait().then(() => n),
      set: async (value) => {
        await wait();
        n = value;
      },
    };
  };
  const inFile = () => {
    const path = join(scratchFolder(), "n");
    return { get: async () => Number(await readFile(path)), set: (value) => writeFile(path, String(value)) };
  };
  async function overSocket() {
    const server = createServer((socket) => socket.pipe(socket)).listen(0, "127.0.0.1");
    await once(server, "listening");
    const socket = connect(server.address().port, "127.0.0.1");
    onTestFinished(() => void (socket.destroy() && server.close()));
    return inMemory(() => socket.write("?") && once(socket, "data"));
  }

  test.for([
    ["promises", async () => inMemory(async () => {})],
    ["ticks", async () => inMemory(() => new Promise(process.nextTick))],
    ["timers", async () => inMemory(() => delay(2))],
    ["files", async () => inFile],
    ["a socket", overSocket],
  ])("%s", async ([, prepare]) => {
    const [makeStore, counts, guarded] = [await prepare(), [], []];
    expect(await explore(counter(makeStore, counts), { patience: 500 })).toMatchObject({ verdict: "passed", runs: 20 });
    // In 8 of the 20, one task's write comes before the other's read.
    expect(counts.filter((count) => count === 2)).toHaveLength(8);
    assertPassed(await explore(counter(makeStore, guarded, promiseLock), { patience: 500 }));
    expect(new Set(guarded)).toEqual(new Set([2]));
  });

  test("a child process", async () => {
    const spawning = (task) =>
      once(spawn(process.execPath, ["-e", ""], { stdio: "ignore" }), "exit").then(() => task.point());
    expect(await explore(both(spawning), { patience: 5 })).toMatchObject({ verdict: "passed", runs: 6 });
  });

  test("but not the timers of others, such as another search", async () => {
    const search = () =>
      explore(
        counter(
          inMemory(() => delay(10)),
          [],
          promiseLock,
        ),
        { patience: 5 },
      );
    const [alone, ...together] = [await search(), ...(await Promise.all([search(), search()]))];
    assertPassed(alone);
    expect(together).toEqual([alone, alone]);
  });

  test("nor a heartbeat that a task keeps while it waits for a lock", async () => {
    const scenario = (world) => {
      const locked = promiseLock();
      return both(async (task) => {
        const heartbeat = setInterval(() => {}, 10);
        await locked(() => task.point()).finally(() => clearInterval(heartbeat));
      })(world);
    };
    expect(await explore(scenario, { timeout: 2000 })).toMatchObject({ verdict: "passed", runs: 4 });
  });

  test("a timer that is longer than patience", async () => {
    const slow = async (task) => {
      await delay(30);
      await task.point();
    };
    expect(await explore(both(slow), { patience: 5 })).toMatchObject({ verdict: "passed", runs: 6 });
  });
});

describe("wrap", () => {
  test("puts one point before each call, and leaves properties, generators and exceptions alone", async () => {
    class Store {
      #n = 7;
      name = "mine";
      get() {
        return this.#n;
      }
      peek() {
        return this.#n;
      }
      *keys() {
        yield this.#n;
      }
      async fail() {
        throw new Error("refused");
      }
    }
    const { failure } = await explore((world) =>
      world.run({
        a: async ({ wrap }) => {
          const store = wrap(Object.freeze(new Store()), { except: ["peek"] });
          expect([await store.get("key"), store.peek(), store.name, [...store.keys()], await store]).toEqual([
            7,
            7,
            "mine",
            [7],
            store,
          ]);
          await store.fail({}, 2);
        },
      }),
    );
    expect([failure.error, failure.steps.map(({ point }) => point)]).toEqual([
      "Error: refused",
      ["start", 'get("key")', "fail(…)"],
    ]);
  });

  test("calls that one task makes at once are run in both orders, and replayed", async () => {
    const scenario = async (world) => {
      const list = [];
      await world.run({ a: (task) => Promise.all([task.wrap(list).push(1), task.wrap(list).push(2)]) });
      assert.deepEqual(list, [1, 2]);
    };
    const { failure } = await explore(scenario);
    expect(failure.steps.map(({ point }) => point)).toEqual(["start", "push(2)", "push(1)"]);
    expect((await explore(scenario, { replay: failure.replay })).verdict).toBe("failed");
  });

  test("a call that was not awaited is still made, and the oracle may use what a task wrapped", async () => {
    const scenario = async (world) => {
      const forget = (task) => {
        const store = task.wrap(new Map());
        store.set("k", task.name);
        return store;
      };
      const { a, b } = await both(forget)(world);
      assert.deepEqual([await a.get("k"), await b.get("k")], ["a", "b"]);
    };
    assertPassed(await explore(scenario));
  });
});

test("runs may follow one another, and a task may start its own", async () => {
  const inTurn = async (world) => {
    await both(onePoint)(world);
    await both(onePoint)(world);
  };
  expect(await explore(inTurn)).toMatchObject({ verdict: "passed", runs: 36 });
  expect(await explore((world) => world.run({ parent: () => both(onePoint)(world) }))).toMatchObject({
    verdict: "passed",
    runs: 6,
  });
});

describe("faults", () => {
  const payment = (isIdempotent) => async (world) => {
    const charges = [];
    const bank = { charge: (id) => void ((isIdempotent && charges.includes(id)) || charges.push(id)) };
    const pay = (task) =>
      task
        .wrap(bank)
        .charge(task.name)
        .catch((error) => (error.code === "injected_fault" ? pay(task) : Promise.reject(error)));
    await both(pay)(world);
    assert.deepEqual(charges.sort(), ["a", "b"]);
  };

  test.for(["exhaustive", "pct", "random"])(
    "%s search finds a retry that pays twice when a reply is lost",
    async (strategy) => {
      const options = { strategy, faults: { max: 3 } };
      const { failure } = await explore(payment(false), options);
      expect(failure.steps.filter(({ fault }) => fault !== null)).toMatchObject([{ fault: "after" }]);
      expect((await explore(payment(false), { replay: failure.replay })).failure.steps).toEqual(failure.steps);
      assertPassed(await explore(payment(true), options));
    },
  );

  test("a fault before the effect skips it, and without faults the bug stays hidden", async () => {
    assertPassed(await explore(payment(false), { faults: { kinds: ["before"] } }));
    assertPassed(await explore(payment(false)));
  });

  test("each point fails in each way, up to the limit", async () => {
    const seen = [];
    const attempt = (call) =>
      call.then(
        () => "ok",
        ({ message }) => (message.includes("reply") ? "after" : "before"),
      );
    const body = async (task) =>
      seen.push([await attempt(task.point("bare")), await attempt(task.point("call", () => {}))].join());
    assertPassed(await explore((world) => world.run({ a: body }), { faults: {} }));
    expect(seen.sort()).toEqual(["before,ok", "ok,after", "ok,before", "ok,ok"]);
  });

  test("a search that could inject none does not pass", async () => {
    expect(await explore(payment(true), { faults: { at: ({ label }) => label === "other" } })).toMatchObject({
      verdict: "inconclusive",
      reason: "not_exercised",
    });
  });
});

describe("locks and conditions", () => {
  const nested = (world, outer, inner) => (task) =>
    world.mutex(outer).hold(task, () => world.mutex(inner).hold(task, () => {}));
  const inverted = (world) => world.run({ a: nested(world, "x", "y"), b: nested(world, "y", "x") });

  test("a mutex keeps tasks apart, which two mutexes do not", async () => {
    const exclusion = (lockName) => async (world) => {
      let inside = 0;
      await both((task) =>
        world.mutex(lockName(task)).hold(task, async () => {
          assert.equal(++inside, 1);
          await task.point();
          inside--;
        }),
      )(world);
    };
    assertPassed(await explore(exclusion(() => "one")));
    expect((await explore(exclusion(({ name }) => name))).reason).toBe("assertion");
  });

  test("an inversion is reported from a run that did not deadlock", async () => {
    expect(await explore(inverted)).toMatchObject({
      reason: "lock_order",
      runs: 1,
      failure: { error: expect.stringContaining('a took "y" while holding "x", and b took "x" while holding "y"') },
    });
    assertPassed(await explore((world) => both(nested(world, "x", "y"))(world)));
  });

  test("a deadlock says who waits for whom", async () => {
    expect(await explore(inverted, { strategy: "random" })).toMatchObject({
      reason: "deadlock",
      failure: {
        error: expect.stringContaining('a waits for lock "y", which b holds; b waits for lock "x", which a holds'),
      },
    });
  });

  const handshake = (waitFor) => (world) => {
    let isReady = false;
    const signal = async (task) => {
      await task.point();
      isReady = true;
    };
    return world.run({ a: (task) => waitFor(task, () => isReady).then(() => assert.ok(isReady)), b: signal });
  };
  const poll = async (task, isReady) => {
    while (!isReady()) await task.point("poll");
  };

  test("until passes only when its condition holds", async () => {
    expect(await explore(handshake((task, isReady) => task.until(isReady)))).toMatchObject({
      verdict: "passed",
      runs: 3,
    });
  });

  test("a task that polls is no hang, though its schedules cannot all be seen", async () => {
    assertPassed(await explore(handshake(poll), { strategy: "pct", maxSteps: 100 }));
    expect(await explore(handshake(poll), { maxSteps: 100 })).toMatchObject({
      verdict: "inconclusive",
      explanation: expect.stringContaining("task.until()"),
    });
  });
});

describe("each way to go wrong has its own verdict", () => {
  const thrower = () => {
    throw new TypeError("boom");
  };
  const spin = async (task) => {
    for (;;) await task.point();
  };

  test.for([
    ["a scenario that throws", thrower, "threw", /TypeError: boom/],
    ["a task that throws", both(thrower), "threw", /TypeError: boom/],
    [
      "a task that throws while another waits for it",
      (world) => world.run({ a: (task) => task.until(() => false), b: thrower }),
      "threw",
      /boom/,
    ],
    ["a condition that throws", both((task) => task.until(thrower)), "threw", /boom/],
    ["an async condition", both((task) => task.until(async () => false)), "threw", /synchronous/],
    ["a task that is no function", (world) => world.run({ a: 1 }), "threw", /task a must be a function/],
    ["a run that is not awaited", (world) => void both(onePoint)(world), "threw", /Await world.run/],
    ["a task that waits for ever", (world) => world.run({ a: never, b: onePoint }), "hang", /a waits, after "start"/],
    ["tasks that never end", both(spin), "hang", /after 200 steps/],
    [
      "a task on an endless timer",
      (world) => world.run({ a: () => delay(1e9, null, world) }),
      "hang",
      /No step ended for 500 ms/,
    ],
    ["a scenario that waits for ever", never, "hang", /outside its tasks/],
  ])("%s", async ([, scenario, reason, error]) => {
    const result = await explore(scenario, { timeout: 500, patience: 5, maxSteps: 200 });
    expect(result).toMatchObject({ verdict: "failed", reason, failure: { error: expect.stringMatching(error) } });
  });

  test("a run that is cut short runs its finally blocks, and stops a loop that retries on any error", async () => {
    let open = 0;
    const holding = async (use) => {
      open++;
      try {
        await use();
      } finally {
        open--;
      }
    };
    const stubborn = async (task) => {
      for (;;) await task.until(() => false).catch(() => {});
    };
    const { reason } = await explore((world) =>
      holding(() => world.run({ a: (task) => holding(() => task.until(() => false)), b: stubborn })),
    );
    expect([reason, open]).toEqual(["deadlock", 0]);
  });

  test("and nothing is left to keep the process alive", () => {
    const script = `
      import { explore } from "@noclobber/stress";
      import { setTimeout } from "node:timers/promises";
      const tasks = (world) => [() => new Promise(() => {}), () => setTimeout(1e9, null, world), () => Promise.reject(1), () => {}];
      for (let index = 0; index < 4; index++) {
        const { reason } = await explore((world) => world.run({ a: tasks(world)[index] }), { timeout: 300, patience: 5 });
        console.log(reason, process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length);
      }`;
    const printed = execFileSync(process.execPath, ["--input-type=module"], {
      input: script,
      cwd: import.meta.dirname,
      encoding: "utf8",
    });
    expect(printed).toBe("hang 0\nhang 0\nthrew 0\nno_overlap 0\n");
  });

  test("an abort ends a run that is waiting", async () => {
    const stop = new AbortController();
    const scenario = (world) => world.run({ a: () => stop.abort() ?? never() });
    await expect(explore(scenario, { signal: stop.signal, timeout: 1e9 })).rejects.toMatchObject({
      name: "AbortError",
    });
  });
});

test("fake timers do not stop the scheduler", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const locked = promiseLock();
  assertPassed(await explore(both((task) => locked(() => task.point()))));
});

test("node:test shows a failure with its table", () => {
  const script = `
    import { test } from "node:test";
    import { assertPassed, explore } from "@noclobber/stress";
    import { BUGS } from "@noclobber-tooling/testing/bugs";
    for (const isFixed of [true, false]) test("counter", async () => assertPassed(await explore((world) => BUGS["a lost update"].play(world.run, isFixed))));
    process.on("exit", () => { process.exitCode = 0; });`;
  const printed = execFileSync(process.execPath, ["--test-reporter=tap", "--input-type=module"], {
    input: script,
    cwd: import.meta.dirname,
    encoding: "utf8",
  });
  expect(printed).toMatch(/^ok 1.*^not ok 2.*step +a +b.*replay: "s1/ms);
});
