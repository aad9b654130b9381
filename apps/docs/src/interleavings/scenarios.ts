// Agents that each add one to a counter, with and without a guard.
import type { Scenario, Task, World } from "@noclobber/stress/scheduler";

/** The store, and what one agent holds. */
interface Scene {
  readonly store: { count: number; version: number };
  /** A point, and what the agent does when it gets past it. */
  step<Value>(label: string, action: () => Value, says: (value: Value) => string): Promise<Value>;
  lock(section: () => Promise<void>): Promise<void>;
}

/** What a step did, and the counter after it. */
export interface Moment {
  readonly task: string;
  readonly says: string;
  readonly count: number;
}

function read({ store, step }: Scene): Promise<Scene["store"]> {
  return step(
    "get",
    () => ({ ...store }),
    ({ count }) => `reads ${count}`,
  );
}

function write({ store, step }: Scene, count: number, isAllowed = (): boolean => true): Promise<boolean> {
  const put = (): boolean => isAllowed() && Boolean(Object.assign(store, { count, version: store.version + 1 }));
  return step("put", put, (isWritten) => (isWritten ? `writes ${count}` : "is refused"));
}

async function unguarded(scene: Scene): Promise<void> {
  await write(scene, (await read(scene)).count + 1);
}

export const PROGRAMS: Record<string, { code: string; run(scene: Scene): Promise<void> }> = {
  "Read, then write": {
    code: 'const count = await store.get("count");\nawait store.put("count", count + 1);',
    run: unguarded,
  },
  "Look again before writing": {
    code: 'let count;\ndo {\n  count = await store.get("count");\n} while (count !== (await store.get("count")));\nawait store.put("count", count + 1);',
    async run(scene) {
      let count: number;
      do ({ count } = await read(scene));
      while (count !== (await read(scene)).count);
      await write(scene, count + 1);
    },
  },
  "Hold a lock": {
    code: 'await lock.hold(async () => {\n  const count = await store.get("count");\n  await store.put("count", count + 1);\n});',
    run: (scene) => scene.lock(() => unguarded(scene)),
  },
  "Write only if the version is unchanged": {
    code: 'for (let isWritten = false; !isWritten; ) {\n  const { value, version } = await store.entry("count");\n  isWritten = await store.putIf("count", value + 1, version);\n}',
    async run(scene) {
      for (let isWritten = false; !isWritten; ) {
        const { count, version } = await read(scene);
        isWritten = await write(scene, count + 1, () => scene.store.version === version);
      }
    },
  },
};

/** `onRun` is given each run's list of moments, which fills as it goes. */
export function scenarioOf(program: string, agents: readonly string[], onRun: (moments: Moment[]) => void): Scenario {
  return async (world: World) => {
    const [store, moments] = [{ count: 0, version: 0 }, [] as Moment[]];
    onRun(moments);
    const agent = (task: Task): Promise<void> | undefined => {
      const note = (says: string): number => moments.push({ task: task.name, says, count: store.count });
      const step: Scene["step"] = (label, action, says) =>
        task.point(label).then(() => {
          const value = action();
          note(says(value));
          return value;
        });
      return PROGRAMS[program]?.run({ store, step, lock: (section) => world.mutex("lock").hold(task, section) });
    };
    await world.run(Object.fromEntries(agents.map((name) => [name, agent])));
    if (store.count !== agents.length)
      throw Object.assign(new Error(`${agents.length} agents each added one, but the counter is at ${store.count}.`), {
        name: "AssertionError",
      });
  };
}
