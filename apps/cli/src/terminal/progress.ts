import { SingleBar } from "cli-progress";

export interface Progress {
  update(done: number, label?: string): void;
  stop(): void;
}

/** A bar on stderr, which shows on a terminal only, and is wiped when it stops. */
export function startProgress(total: number, label: string): Progress {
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
      // What follows a new label may block the timer that would draw it.
      if (newLabel !== undefined) bar.render();
    },
    stop: () => bar.stop(),
  };
}
