import { now, startTimer, stopTimer, yieldToEventLoop } from "./event-loop.js";
import { PendingIo } from "./pending-io.js";

/** Before a search first reports a deadlock or a hang, it waits this many times longer than `patience`. */
const FIRST_DEADLOCK_FACTOR = 20;
const POLL_MS = 2;

/**
 * What happened when a task was last blocked after a site, which is one point in the code (see `Point.site`):
 * - `woken`: something outside the scheduler woke it. No later result replaces this one.
 * - `quiet`: no I/O was pending, and nothing woke it.
 * - `still_busy`: a timer was still running when the longest wait was over.
 */
type WaitResult = "woken" | "quiet" | "still_busy";

/** What an `IoWaiter` needs to know about a run. */
export interface BlockedRun {
  /** For each blocked task, the site of the point that it passed last. Null if there is no more need to wait. */
  sites(): number[] | null;
  /** Whether no task has a point that could pass. */
  isStuck(): boolean;
}

/**
 * Decides how long to wait for a task that is blocked on a promise and not at a point.
 *
 * If the task waits for I/O, its step must finish before another starts. If it waits for another task, that one must be
 * run. The scheduler cannot tell these apart. So it waits while timers or file requests are pending, and then
 * `patience` milliseconds more, since a socket gives no sign that a reply is coming. That extra wait is skipped at a
 * site where it has been tried and no task was ever woken.
 */
export class IoWaiter {
  readonly pendingIo = new PendingIo();
  readonly #patienceMs: number;
  readonly #maxTimerWaitMs: number;
  readonly #resultBySite = new Map<number, WaitResult>();
  #hasWaitedForDeadlock = false;
  #wake: (() => void) | null = null;
  #isWaiting = false;

  /**
   * `maxTimerWaitMs` bounds the wait for a timer while another task could run. The timer may be a heartbeat or a
   * timeout.
   */
  constructor(patienceMs: number, maxTimerWaitMs: number) {
    this.#maxTimerWaitMs = maxTimerWaitMs;
    this.#patienceMs = patienceMs;
  }

  /** Notes that a task has made progress since `site`. During a wait no other task runs, so I/O must have woken it. */
  noteProgress(site: number): void {
    if (!this.#isWaiting) return;
    this.#resultBySite.set(site, "woken");
    this.#wake?.();
  }

  /** Resolves when no more I/O is expected to wake a task of the run. */
  async settle(run: BlockedRun): Promise<void> {
    this.#isWaiting = true;
    try {
      await this.#wait(run);
    } finally {
      this.#isWaiting = false;
    }
  }

  async #wait(run: BlockedRun): Promise<void> {
    const start = now();
    let quietSince = start;
    for (;;) {
      await yieldToEventLoop();
      const sites = run.sites();
      if (sites === null) return;
      const isStuck = run.isStuck();
      if (!isStuck && sites.every((site) => this.#resultBySite.get(site) === "still_busy")) return;
      if (this.pendingIo.isBusy) {
        quietSince = now();
        if (!isStuck && quietSince - start > this.#maxTimerWaitMs) return this.#recordResult(sites, "still_busy");
      } else if (now() - quietSince >= this.#quietPeriodMs(sites, isStuck)) {
        this.#hasWaitedForDeadlock ||= isStuck && sites.length > 0;
        return this.#recordResult(sites, "quiet");
      }
      await this.#sleepUntilPoll();
    }
  }

  #recordResult(sites: readonly number[], result: WaitResult): void {
    for (const site of sites) if (this.#resultBySite.get(site) !== "woken") this.#resultBySite.set(site, result);
  }

  /** Wakes a wait that is under way, and resolves once it has ended, so that no timer is left behind. */
  async idle(): Promise<void> {
    this.#wake?.();
    while (this.#isWaiting) await yieldToEventLoop();
  }

  /** How long the wait continues once no I/O is pending. */
  #quietPeriodMs(sites: readonly number[], isStuck: boolean): number {
    if (isStuck && sites.length > 0 && !this.#hasWaitedForDeadlock) return FIRST_DEADLOCK_FACTOR * this.#patienceMs;
    const mayBeWoken = sites.some((site) => !this.#resultBySite.has(site) || this.#resultBySite.get(site) === "woken");
    return mayBeWoken ? this.#patienceMs : 0;
  }

  async #sleepUntilPoll(): Promise<void> {
    let timer: ReturnType<typeof startTimer> | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = startTimer(resolve, POLL_MS);
    });
    stopTimer(timer);
    this.#wake = null;
  }
}
