import type { Bodies } from "./group.js";
import type { World } from "./scenario.js";

/** The scenario's side of a run. */
export class WorldOfRun {
  readonly run: (tasks: Bodies) => Promise<unknown>;
  readonly mutex: World["mutex"];
  readonly #getSignal: () => AbortSignal;

  constructor(run: WorldOfRun["run"], mutex: World["mutex"], getSignal: () => AbortSignal) {
    this.run = run;
    this.mutex = mutex;
    this.#getSignal = getSignal;
  }

  /** Made on first use, since it costs as much as a short run. */
  get signal(): AbortSignal {
    return this.#getSignal();
  }
}
