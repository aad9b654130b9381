// Agents that each add one to a shared counter, with and without protection.
import type { Scenario, Task, World } from "@noclobber/stress/scheduler";

interface Counter {
  count: number;
  version: number;
}

/** What an agent's program works with. */
interface Context {
  readonly counter: Counter;
  /** Waits for the scheduler to pick this agent, runs `action`, and logs what `describe` says of its result. */
  step<Result>(label: string, action: () => Result, describe: (result: Result) => string): Promise<Result>;
  withLock(section: () => Promise<void>): Promise<void>;
}

export interface Program {
  /** What the page shows. */
  readonly code: string;
  run(context: Context): Promise<void>;
}

/** What an agent did in one step, and the counter after it. */
export interface LoggedStep {
  readonly agent: string;
  readonly description: string;
  readonly count: number;
}

function read({ counter, step }: Context): Promise<Counter> {
  return step(
    "get",
    () => ({ ...counter }),
    ({ count }) => `reads ${count}`,
  );
}

/** Resolves to whether it wrote. With `ifVersion`, it does so only if the counter is still at that version. */
function write({ counter, step }: Context, count: number, ifVersion?: number): Promise<boolean> {
  const put = (): boolean => {
    if (ifVersion !== undefined && ifVersion !== counter.version) return false;
    counter.count = count;
    counter.version++;
    return true;
  };
  return step("put", put, (isWritten) => (isWritten ? `writes ${count}` : "is refused"));
}

async function readThenWrite(context: Context): Promise<void> {
  const { count } = await read(context);
  await write(context, count + 1);
}

export const PROGRAMS: Record<string, Program> = {
  "Read, then write": {
    code: 'const count = await store.get("count");\nawait store.put("count", count + 1);',
    run: readThenWrite,
  },
  "Look again before writing": {
    code: 'let count;\ndo {\n  count = await store.get("count");\n} while (count !== (await store.get("count")));\nawait store.put("count", count + 1);',
    async run(context) {
      let count: number;
      do {
        count = (await read(context)).count;
      } while (count !== (await read(context)).count);
      await write(context, count + 1);
    },
  },
  "Hold a lock": {
    code: 'await lock.hold(async () => {\n  const count = await store.get("count");\n  await store.put("count", count + 1);\n});',
    run: (context) => context.withLock(() => readThenWrite(context)),
  },
  "Write only if the version is unchanged": {
    code: 'for (let isWritten = false; !isWritten; ) {\n  const { value, version } = await store.entry("count");\n  isWritten = await store.putIf("count", value + 1, version);\n}',
    async run(context) {
      for (let isWritten = false; !isWritten; ) {
        const { count, version } = await read(context);
        isWritten = await write(context, count + 1, version);
      }
    },
  },
};

/** `onRun` is given each run's log as the run starts. The log fills as the run goes on. */
export function createScenario(
  program: Program,
  agents: readonly string[],
  onRun: (log: readonly LoggedStep[]) => void,
): Scenario {
  return async (world: World) => {
    const counter = { count: 0, version: 0 };
    const log: LoggedStep[] = [];
    onRun(log);
    const runAgent = (task: Task): Promise<void> => {
      const step: Context["step"] = (label, action, describe) =>
        task.point(label).then(() => {
          const result = action();
          log.push({ agent: task.name, description: describe(result), count: counter.count });
          return result;
        });
      return program.run({ counter, step, withLock: (section) => world.mutex("lock").hold(task, section) });
    };
    await world.run(Object.fromEntries(agents.map((name) => [name, runAgent])));
    if (counter.count === agents.length) return;
    const message = `${agents.length} agents each added one, but the counter is at ${counter.count}.`;
    throw Object.assign(new Error(message), { name: "AssertionError" });
  };
}
