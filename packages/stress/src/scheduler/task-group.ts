import { invalidOption } from "@noclobber/errors";
import { abandon, deferred } from "./deferred.js";
import { EMPTY_FOOTPRINT } from "./footprint.js";
import type { Task } from "./scenario.js";
import type { PointRequest, TaskState } from "./task-state.js";

export type TaskBodies = Record<string, (task: Task) => unknown>;

const START_POINT: PointRequest = {
  label: "start",
  kind: "start",
  canFail: false,
  effect: null,
  condition: null,
  footprint: EMPTY_FOOTPRINT,
};

/** The tasks of one call of `world.run`. */
export class TaskGroup {
  /** The errors that the tasks threw, earliest first. */
  readonly errors: unknown[] = [];
  readonly #tasks: TaskState[];
  readonly #values: unknown[] = [];
  readonly #result = deferred();

  constructor(
    bodies: TaskBodies,
    addTask: (name: string) => { state: TaskState; task: Task },
    onReturn: (state: TaskState) => void,
  ) {
    if (typeof bodies !== "object" || bodies === null)
      throw invalidOption("What world.run() is given", "{ name: task }", bodies);
    const entries = Object.entries(bodies);
    for (const [name, body] of entries)
      if (typeof body !== "function") throw invalidOption(`The task ${name}`, "a function", body);

    this.#tasks = entries.map(([name, body], index) => {
      const { state, task } = addTask(name);
      void this.#runTask(index, state, () => body(task), onReturn);
      return state;
    });
  }

  get result(): Promise<unknown> {
    return this.#result.promise;
  }

  get isFinished(): boolean {
    return this.#tasks.every((task) => task.isDone);
  }

  settle(): void {
    if (this.errors.length > 0) this.#result.reject(this.errors[0]);
    else this.#result.resolve(Object.fromEntries(this.#tasks.map(({ name }, index) => [name, this.#values[index]])));
  }

  abandon(): void {
    abandon(this.#result);
  }

  async #runTask(
    index: number,
    state: TaskState,
    body: () => unknown,
    onReturn: (state: TaskState) => void,
  ): Promise<void> {
    try {
      await state.enqueue(START_POINT);
      this.#values[index] = await body();
    } catch (error) {
      this.errors.push(error);
    }
    state.hasReturned = true;
    onReturn(state);
  }
}
