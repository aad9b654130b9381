import type { Chooser } from "./choice.js";
import { now, startTicker, stopTicker, turnOfLoop } from "./host.js";
import type { Outcome } from "./outcome.js";
import type { Rules } from "./rules.js";
import { Run } from "./run.js";
import type { Scenario } from "./scenario.js";

/** Runs need no turn of the event loop, so one is given this often, for timers, signals and a browser's painting. */
const BREATHE_MS = 20;
const LOOKS_PER_TIMEOUT = 8;

/** Runs a scenario again and again, and ends any run that stands still for too long. */
export class Runner {
  readonly #scenario: Scenario;
  readonly #rules: Rules;
  readonly #signal: AbortSignal | undefined;
  readonly #watchdog: ReturnType<typeof startTicker>;
  #current: Run | undefined;
  #lastBreath = now();

  constructor(scenario: Scenario, rules: Rules, signal: AbortSignal | undefined) {
    this.#scenario = scenario;
    this.#rules = rules;
    this.#signal = signal;
    signal?.addEventListener("abort", this.#stop);
    let seen: [Run | undefined, number | undefined] = [undefined, undefined];
    let stillLooks = 0;
    const { timeout } = rules;
    // It counts looks, not the clock, so that a suspended machine is no hang.
    this.#watchdog = startTicker(() => {
      stillLooks = seen[0] === this.#current && seen[1] === this.#current?.stepCount ? stillLooks + 1 : 0;
      seen = [this.#current, this.#current?.stepCount];
      if (stillLooks >= LOOKS_PER_TIMEOUT) this.#current?.stop(timeout);
    }, timeout / LOOKS_PER_TIMEOUT);
  }

  readonly #stop = (): void => this.#current?.stop(0);

  async run(choose: Chooser): Promise<Outcome> {
    if (now() - this.#lastBreath > BREATHE_MS) {
      await turnOfLoop();
      this.#lastBreath = now();
    }
    this.#signal?.throwIfAborted();
    this.#current = new Run(this.#rules, choose);
    const outcome = await this.#current.execute(this.#scenario);
    // A run can end in the middle of a wait.
    if (outcome.problem !== null) await this.#rules.patience.idle();
    this.#signal?.throwIfAborted();
    return outcome;
  }

  close(): void {
    stopTicker(this.#watchdog);
    this.#rules.patience.outside.close();
    this.#signal?.removeEventListener("abort", this.#stop);
  }
}
