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

/** A source that reports its changes is polled only in case a report was lost. */
const SAFETY_NET_INTERVAL_MS = 60_000;
const POLL_INTERVAL_MS = 1000;

export function startWatcher(
  source: Source,
  update: (signal: AbortSignal) => Promise<Report>,
  {
    onUpdate,
    onError = (error) => process.emitWarning(error instanceof Error ? error : String(error)),
    interval = source.watch ? SAFETY_NET_INTERVAL_MS : POLL_INTERVAL_MS,
  }: WatchOptions,
): Watcher {
  const closing = new AbortController();
  let isDue = false;
  let isRunning = false;
  let isFirst = true;

  async function updateOnce(): Promise<void> {
    try {
      const report = await update(closing.signal);
      const shouldReport = isFirst || report.added + report.changed + report.removed > 0;
      isFirst = false;
      if (shouldReport && !closing.signal.aborted) onUpdate?.(report);
    } catch (error) {
      if (closing.signal.aborted) return;
      isDue ||= hasCode(error, "index_locked");
      onError(error);
    }
  }

  /** Runs an update. An update may miss a change that comes while it runs, so another follows. */
  async function requestUpdate(): Promise<void> {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue && !closing.signal.aborted) {
      isDue = false;
      await updateOnce();
    }
    isRunning = false;
  }

  const stop = source.watch?.(requestUpdate, onError);
  const timer = setInterval(requestUpdate, interval);
  void requestUpdate();
  return {
    close() {
      if (closing.signal.aborted) return;
      closing.abort();
      clearInterval(timer);
      stop?.();
    },
  };
}
