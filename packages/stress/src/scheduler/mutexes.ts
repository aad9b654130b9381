import { createLockOrder, inversionProblem } from "../lock-order.js";
import type { Problem } from "../result.js";
import { type Footprint, lockFootprint, toFootprint, union } from "./footprint.js";
import type { Access, Mutex, Task } from "./scenario.js";
import type { PointRequest } from "./task-state.js";

/** The mutexes of one run. */
export class Mutexes {
  readonly #pause: (task: Task, request: PointRequest) => Promise<unknown>;
  readonly #onTouch: (footprint: Footprint) => void;
  readonly #holders = new Map<string, Task>();
  readonly #lockOrder = createLockOrder();

  constructor(pause: (task: Task, request: PointRequest) => Promise<unknown>, onTouch: (footprint: Footprint) => void) {
    this.#pause = pause;
    this.#onTouch = onTouch;
  }

  get problem(): Problem | null {
    return inversionProblem(this.#lockOrder.inversions());
  }

  mutex(name: string): Mutex {
    const label = `lock ${JSON.stringify(name)}`;
    return {
      hold: async <Value>(task: Task, section: () => Value, access?: Access): Promise<Awaited<Value>> => {
        await this.#pause(task, {
          label,
          kind: label,
          canFail: false,
          footprint: union(lockFootprint(name), toFootprint(access)),
          condition: () => !this.#holders.has(name),
          effect: () => void this.#holders.set(name, task),
          blockedOn: () => `${label}, which ${this.#holders.get(name)?.name} holds`,
        });
        this.#lockOrder.acquire(task.name, name);
        try {
          return await section();
        } finally {
          this.#lockOrder.release(task.name, name);
          this.#holders.delete(name);
          this.#onTouch(lockFootprint(name));
        }
      },
    };
  }
}
