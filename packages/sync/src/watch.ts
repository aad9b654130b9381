import type { Engine } from "./engine.js";
import { type Excludes, isExcluded } from "./exclude-patterns.js";
import { SIDES } from "./plan/trees.js";
import type { Report } from "./report.js";

/** Options of `watch`. */
export interface WatchOptions {
  /** Called after every pass. */
  onPass?: ((report: Report) => void) | undefined;
  /** Called for a pass that was stopped. The watcher goes on. By default it is a warning of the process. */
  onError?: ((error: unknown) => void) | undefined;
  /** Milliseconds between passes when no change is heard of. Default 60,000 for a folder or ssh, and 30,000 for S3 and WebDAV. */
  interval?: number | undefined;
}

/** Syncs until it is closed, and keeps the process alive. */
export interface Watcher {
  /** Stops the pass that is running, and resolves when it has. */
  close(): Promise<void>;
}

/** A save or a checkout causes many events. A pass starts this long after the first, so that it serves them all. */
const DEBOUNCE_MS = 40;
/** A pass that failed is tried again after this long, and then after twice as long each time, up to the interval. */
const FIRST_RETRY_MS = 1000;
/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const RULE_FILES = /(^|\/)\.(git|noclobber)ignore$/;

/** A timer that can be brought forward. */
class WakeTimer {
  #dueAt = Number.POSITIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;
  #wake: (() => void) | undefined;

  /** Makes the timer fire within this long. It does nothing if the timer is due sooner already. */
  setWithin(milliseconds: number): void {
    const dueAt = performance.now() + Math.min(milliseconds, MAX_TIMER_MS);
    if (dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    this.#arm();
  }

  async wait(): Promise<void> {
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      this.#arm();
    });
    this.#wake = undefined;
    this.#dueAt = Number.POSITIVE_INFINITY;
  }

  #arm(): void {
    clearTimeout(this.#timer);
    if (this.#wake !== undefined) this.#timer = setTimeout(this.#wake, Math.max(0, this.#dueAt - performance.now()));
  }
}

/** Runs a pass when a side reports a change, and after `interval` without one, in case a report was lost. */
export function startWatcher(
  engine: Engine,
  pass: (signal: AbortSignal) => Promise<Report>,
  options: WatchOptions,
): Watcher {
  const {
    onPass,
    onError = (error) => process.emitWarning(error instanceof Error ? error : String(error)),
    interval = engine.sides.remote.pollIntervalMs,
  } = options;
  const closing = new AbortController();
  const { signal } = closing;
  const timer = new WakeTimer();
  let excludes: Excludes | undefined;
  let failuresInARow = 0;
  let didLastPassThrow = false;

  function isRelevant(name: string): boolean {
    if (name === "" || RULE_FILES.test(name)) return true;
    try {
      excludes ??= engine.loadExcludes();
      return !isExcluded(excludes, name);
    } catch {
      // The pass meets the same error, and reports it.
      return true;
    }
  }

  function onChange(name: string): void {
    // While a server is down, a busy folder must not make us call it many times a second.
    if (isRelevant(name)) timer.setWithin(didLastPassThrow ? FIRST_RETRY_MS : DEBOUNCE_MS);
  }

  async function runPass(): Promise<void> {
    const outcome = await pass(signal).then(
      (report) => ({ report }),
      (error: unknown) => ({ error }),
    );
    excludes = undefined;
    didLastPassThrow = "error" in outcome;
    failuresInARow = "error" in outcome || outcome.report.errors.length > 0 ? failuresInARow + 1 : 0;
    if ("report" in outcome) onPass?.(outcome.report);
    else if (!signal.aborted) onError(outcome.error);
  }

  async function watch(): Promise<void> {
    const stopFunctions = SIDES.map((side) => engine.sides[side].watch?.(onChange));
    try {
      while (!signal.aborted) {
        await runPass();
        timer.setWithin(
          failuresInARow === 0 ? interval : Math.min(interval, FIRST_RETRY_MS * 2 ** (failuresInARow - 1)),
        );
        await timer.wait();
      }
    } finally {
      for (const stop of stopFunctions) stop?.();
    }
  }

  const watching = watch();
  return {
    close() {
      closing.abort();
      timer.setWithin(0);
      return watching;
    },
  };
}
