import type { Progress as Done, EpochIndex, Report, Status } from "@noclobber/epoch-index";
import { NoclobberError } from "@noclobber/errors";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines, printWarning } from "../terminal/output.js";
import { type Progress, startProgress } from "../terminal/progress.js";
import { untilStopped } from "../terminal/signals.js";
import type { IndexAction, IndexFlags } from "./flags.js";
import { hideFromGit, indexOf } from "./folder.js";
import { renderChanges, renderNotes, renderStatus } from "./text.js";

export async function withProgress<T>(work: (onProgress: (done: Done) => void) => Promise<T>): Promise<T> {
  let bar: Progress | undefined;
  try {
    return await work(({ done, total }) => {
      // What one batch finishes needs no bar.
      if (done < total) bar ??= startProgress(total, "indexing");
      bar?.update(done, done < total ? undefined : "finishing");
    });
  } finally {
    bar?.stop();
  }
}

async function act(
  index: EpochIndex,
  action: IndexAction,
  { promote }: IndexFlags,
): Promise<[Report | Status, string[]]> {
  if (action === "build" || action === "update") {
    const report = await withProgress((onProgress) =>
      action === "build" ? index.build({ promote, onProgress }) : index.update({ onProgress }),
    );
    const waiting = promote === false ? ["It is not searched until you run: noclobber index promote"] : [];
    return [report, [renderChanges(report, action === "build"), ...renderNotes(report, 5), ...waiting]];
  }
  if (action === "rollback") index.rollback();
  if (action === "promote" && !index.promote()) {
    throw new NoclobberError(
      "nothing_to_promote",
      "The newest index is in use already. To make another, run index build --no-promote.",
    );
  }
  const status = index.status();
  return [status, [...renderStatus(status), ...renderNotes(status, action === "status" ? Infinity : 0)]];
}

function watchUntilStopped(index: EpochIndex, { json }: IndexFlags): Promise<unknown> {
  const stopped = untilStopped();
  let isFirst = true;
  index.watch({
    onUpdate(report) {
      if (!json) printLines([isFirst ? "Watching for changes. Press Ctrl-C to stop." : renderChanges(report, false)]);
      isFirst = false;
    },
    onError: (error) => printWarning((error as Error).message),
  });
  return stopped;
}

export async function maintain(action: IndexAction, folder: string, flags: IndexFlags): Promise<ExitCode> {
  const index = indexOf(folder, {}, { ignore: flags.ignore });
  try {
    if (action === "build") hideFromGit(folder);
    const [record, lines] = await act(index, action, flags);
    const stopped = flags.watch ? watchUntilStopped(index, flags) : null;
    if (flags.json) printJson(record);
    else printLines(lines);
    await stopped;
    return EXIT.good;
  } finally {
    index.close();
  }
}
