import type { World } from "./scenario.js";
import type { TaskBodies } from "./task-group.js";

/** The `World` that a scenario sees. */
export class RunWorld {
  readonly run: (tasks: TaskBodies) => Promise<unknown>;
  readonly mutex: World["mutex"];
  readonly #getSignal: () => AbortSignal;

  constructor(run: RunWorld["run"], mutex: World["mutex"], getSignal: () => AbortSignal) {
    this.run = run;
    this.mutex = mutex;
    this.#getSignal = getSignal;
  }

  /** The signal is created on first use, since that costs as much as a short run. */
  get signal(): AbortSignal {
    return this.#getSignal();
  }
}
