import { SingleBar } from "cli-progress";

export interface ProgressBar {
  update(done: number, label?: string): void;
  stop(): void;
}

/** A bar on stderr, which shows on a terminal only, and is wiped when it stops. */
export function startProgress(total: number, label: string): ProgressBar {
  if (!process.stderr.isTTY) return { update: () => {}, stop: () => {} };
  const bar = new SingleBar({
    format: "{bar} {percentage}% {label}",
    stream: process.stderr,
    clearOnComplete: true,
    linewrap: true,
    barsize: 30,
    barCompleteChar: "█",
    barIncompleteChar: "░",
  });
  bar.start(total, 0, { label });
  return {
    update: (done, newLabel) => {
      bar.update(done, newLabel === undefined ? {} : { label: newLabel });
      // The work that follows a new label may block the event loop, and with it the bar's own redraw timer.
      if (newLabel !== undefined) bar.render();
    },
    stop: () => bar.stop(),
  };
}
