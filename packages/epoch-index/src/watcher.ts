import { hasCode } from "./errors.js";
import type { Report } from "./lifecycle.js";
import type { Source } from "./source.js";

/** Options of `watch`. */
export interface WatchOptions {
  /** Called after the first update, and after each that changed something. */
  onUpdate?: ((report: Report) => void) | undefined;
  /** The watcher goes on after an error. By default it is a warning of the process. */
  onError?: ((error: unknown) => void) | undefined;
  /** Milliseconds between updates when the source reports nothing. Default 60,000, or 1,000 if it cannot report. */
  interval?: number | undefined;
}

/** Keeps an index up to date, and the process alive, until it is closed. */
export interface Watcher {
  close(): void;
}

export function startWatcher(
  source: Source,
  update: (signal: AbortSignal) => Promise<Report>,
  {
    onUpdate,
    onError = (error) => process.emitWarning(error as Error),
    interval = source.watch ? 60_000 : 1000,
  }: WatchOptions,
): Watcher {
  const closing = new AbortController();
  let [isDue, isRunning, isFirst] = [false, false, true];

  async function updateOnce(): Promise<void> {
    try {
      const report = await update(closing.signal);
      const isNews = isFirst || report.added + report.changed + report.removed > 0;
      isFirst = false;
      if (isNews && !closing.signal.aborted) onUpdate?.(report);
    } catch (error) {
      if (closing.signal.aborted) return;
      isDue ||= hasCode(error, "index_locked");
      onError(error);
    }
  }

  /** A change that comes during an update may have been missed by it, and gets another. */
  async function wake(): Promise<void> {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue && !closing.signal.aborted) {
      isDue = false;
      await updateOnce();
    }
    isRunning = false;
  }

  const stop = source.watch?.(wake, onError);
  const timer = setInterval(wake, interval);
  void wake();
  return {
    close() {
      if (closing.signal.aborted) return;
      closing.abort();
      clearInterval(timer);
      stop?.();
    },
  };
}
