import type { Progress } from "@noclobber/sync";
import { formatBytes } from "../terminal/format.js";
import { type ProgressBar, startProgress } from "../terminal/progress.js";

const BAR_STEPS = 1000;
const REDRAW_MS = 100;

/** A bar for one pass, which appears once the pass reports its first progress. */
export function createProgressBar(): { onProgress(progress: Progress): void; stop(): void } {
  let bar: ProgressBar | undefined;
  let drawnAt = performance.now();
  return {
    onProgress({ files, total_files, bytes, total_bytes }) {
      if (bar !== undefined && performance.now() - drawnAt < REDRAW_MS) return;
      drawnAt = performance.now();
      const label = `${files} of ${total_files} files, ${formatBytes(bytes)} of ${formatBytes(total_bytes)}`;
      bar ??= startProgress(BAR_STEPS, label);
      bar.update(Math.floor((BAR_STEPS * bytes) / (total_bytes || 1)), label);
    },
    stop: () => bar?.stop(),
  };
}
