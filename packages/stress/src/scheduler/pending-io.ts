/** A timer or a child process, as Node's async hooks show it. */
interface Resource {
  readonly _destroyed?: boolean;
  hasRef(): boolean;
}

interface NodeProcess {
  getActiveResourcesInfo(): string[];
  getBuiltinModule?(name: "node:async_hooks"): typeof import("node:async_hooks");
}

const nodeProcess = (globalThis as { process?: NodeProcess }).process;
const hooks = nodeProcess?.getBuiltinModule?.("node:async_hooks");

/** These count only if a task started them, since a test runner has long timers of its own. */
const TRACKED_TYPES = new Set(["Timeout", "Immediate", "PROCESSWRAP"]);
/** Requests count whoever started them, since they end soon. An open socket does not: no reply need be on its way. */
const REQUEST_TYPE = /Req|^(Connect|Write)Wrap$/;

/** Tells whether a timer, child process or I/O request may still wake a task. In a browser it always says no. */
export class PendingIo {
  readonly #started = new Set<Resource>();
  readonly #context = hooks && new hooks.AsyncLocalStorage<boolean>();
  readonly #hook = hooks?.createHook({
    init: (_id, type, _trigger, resource) => {
      if (type !== "PROMISE" && TRACKED_TYPES.has(type) && this.#context?.getStore())
        this.#started.add(resource as Resource);
    },
  });

  /** Calls a scenario, and tracks the timers and processes that it and its tasks start. */
  watch<T>(scenario: () => T): T {
    this.#hook?.enable();
    return this.#context ? this.#context.run(true, scenario) : scenario();
  }

  /** Forgets what has been started so far, such as the timers of a server that the scenario set up. */
  reset(): void {
    if (this.#started.size > 0) this.#started.clear();
  }

  get isBusy(): boolean {
    for (const resource of this.#started) {
      if (resource._destroyed !== true && resource.hasRef()) return true;
      this.#started.delete(resource);
    }
    return (
      hooks !== undefined && nodeProcess?.getActiveResourcesInfo().some((kind) => REQUEST_TYPE.test(kind)) === true
    );
  }

  close(): void {
    this.#hook?.disable();
    this.#context?.disable();
  }
}
