import type { Chooser } from "./choice.js";
import { now, startTicker, stopTicker, yieldToEventLoop } from "./event-loop.js";
import { type Outcome, Run, type RunSettings } from "./run.js";
import type { Scenario } from "./scenario.js";

/** Runs may never yield to the event loop, so the runner does this often, for timers, signals and painting. */
const YIELD_INTERVAL_MS = 20;
const TICKS_PER_TIMEOUT = 8;

/** Runs a scenario repeatedly. Its watchdog ends any run that takes no step for too long. */
export class Runner {
  readonly #scenario: Scenario;
  readonly #settings: RunSettings;
  readonly #signal: AbortSignal | undefined;
  readonly #watchdog: ReturnType<typeof startTicker>;
  #current: Run | undefined;
  #lastYieldAt = now();

  constructor(scenario: Scenario, settings: RunSettings, signal: AbortSignal | undefined) {
    this.#scenario = scenario;
    this.#settings = settings;
    this.#signal = signal;
    signal?.addEventListener("abort", this.#onAbort);
    this.#watchdog = this.#startWatchdog(settings.timeout);
  }

  /** The watchdog counts its ticks, not elapsed time, so that a suspended machine does not look like a hang. */
  #startWatchdog(timeoutMs: number): ReturnType<typeof startTicker> {
    let lastRun: Run | undefined;
    let lastStepCount: number | undefined;
    let idleTicks = 0;
    return startTicker(() => {
      const run = this.#current;
      const hasProgressed = run !== lastRun || run?.stepCount !== lastStepCount;
      idleTicks = hasProgressed ? 0 : idleTicks + 1;
      lastRun = run;
      lastStepCount = run?.stepCount;
      if (idleTicks >= TICKS_PER_TIMEOUT) run?.stop(timeoutMs);
    }, timeoutMs / TICKS_PER_TIMEOUT);
  }

  readonly #onAbort = (): void => this.#current?.stop(0);

  async run(choose: Chooser): Promise<Outcome> {
    if (now() - this.#lastYieldAt > YIELD_INTERVAL_MS) {
      await yieldToEventLoop();
      this.#lastYieldAt = now();
    }
    this.#signal?.throwIfAborted();
    this.#current = new Run(this.#settings, choose);
    const outcome = await this.#current.execute(this.#scenario);
    // A run can end in the middle of a wait.
    if (outcome.problem !== null) await this.#settings.ioWaiter.idle();
    this.#signal?.throwIfAborted();
    return outcome;
  }

  close(): void {
    stopTicker(this.#watchdog);
    this.#settings.ioWaiter.pendingIo.close();
    this.#signal?.removeEventListener("abort", this.#onAbort);
  }
}
