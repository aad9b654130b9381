/** A timer or a child process, as Node's async hooks show it. */
interface Resource {
  readonly _destroyed?: boolean;
  hasRef(): boolean;
}

interface Node {
  getActiveResourcesInfo(): string[];
  getBuiltinModule?(name: "node:async_hooks"): typeof import("node:async_hooks");
}

const node = (globalThis as { process?: Node }).process;
const hooks = node?.getBuiltinModule?.("node:async_hooks");

/** A test runner has long timers of its own, so these count only if a task started them. */
const OWNED = new Set(["Timeout", "Immediate", "PROCESSWRAP"]);
/** These end soon whoever started them. Sockets are left out, since an open one need not have a reply on its way. */
const REQUEST = /Req|^(Connect|Write)Wrap$/;

/** Knows whether the outside world still owes a scenario's tasks anything. In a browser it never can. */
export class Outside {
  readonly #started = new Set<Resource>();
  readonly #context = hooks && new hooks.AsyncLocalStorage<boolean>();
  readonly #hook = hooks?.createHook({
    init: (_id, type, _trigger, resource) => {
      if (type !== "PROMISE" && OWNED.has(type) && this.#context?.getStore()) this.#started.add(resource as Resource);
    },
  });

  /** Calls a scenario, and notes what it and its tasks start. */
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
    return hooks !== undefined && node?.getActiveResourcesInfo().some((kind) => REQUEST.test(kind)) === true;
  }

  close(): void {
    this.#hook?.disable();
    this.#context?.disable();
  }
}
