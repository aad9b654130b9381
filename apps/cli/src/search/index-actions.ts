// `noclobber index build`, `update`, `promote`, `rollback` and `status`.
import type { EpochIndex, Progress, Report, Status } from "@noclobber/epoch-index";
import { errorMessage, NoclobberError } from "@noclobber/errors";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines, printWarning } from "../terminal/output.js";
import { type ProgressBar, startProgress } from "../terminal/progress.js";
import { untilStopped } from "../terminal/signals.js";
import type { IndexAction, IndexFlags } from "./flags.js";
import { hideFromGit, openFolderIndex } from "./folder.js";
import { renderChanges, renderNotes, renderStatus } from "./text.js";

/** After a build or an update, this many of the skipped files are named. `index status` names them all. */
const MAX_NOTES_SHOWN = 5;

export async function withProgress<T>(work: (onProgress: (progress: Progress) => void) => Promise<T>): Promise<T> {
  let bar: ProgressBar | undefined;
  try {
    return await work(({ done, total }) => {
      // Work that is finished in its first batch gets no bar.
      if (done < total) bar ??= startProgress(total, "indexing");
      bar?.update(done, done < total ? undefined : "finishing");
    });
  } finally {
    bar?.stop();
  }
}

async function performAction(
  index: EpochIndex,
  action: IndexAction,
  { promote }: IndexFlags,
): Promise<{ document: Report | Status; lines: string[] }> {
  if (action === "build" || action === "update") {
    const report = await withProgress((onProgress) =>
      action === "build" ? index.build({ promote, onProgress }) : index.update({ onProgress }),
    );
    const promoteHint = promote === false ? ["It is not searched until you run: noclobber index promote"] : [];
    const lines = [renderChanges(report, action === "build"), ...renderNotes(report, MAX_NOTES_SHOWN), ...promoteHint];
    return { document: report, lines };
  }
  if (action === "rollback") index.rollback();
  if (action === "promote") {
    const wasPromoted = index.promote();
    if (!wasPromoted)
      throw new NoclobberError(
        "nothing_to_promote",
        "The newest index is in use already. To make another, run index build --no-promote.",
      );
  }
  const status = index.status();
  const lines = [...renderStatus(status), ...renderNotes(status, action === "status" ? Infinity : 0)];
  return { document: status, lines };
}

function watchUntilStopped(index: EpochIndex, { json }: IndexFlags): Promise<unknown> {
  const stopped = untilStopped();
  let isFirst = true;
  index.watch({
    onUpdate(report) {
      if (!json) printLines([isFirst ? "Watching for changes. Press Ctrl-C to stop." : renderChanges(report, false)]);
      isFirst = false;
    },
    onError: (error) => printWarning(errorMessage(error)),
  });
  return stopped;
}

export async function runIndex(action: IndexAction, folder: string, flags: IndexFlags): Promise<ExitCode> {
  const index = openFolderIndex(folder, {}, { ignore: flags.ignore });
  try {
    if (action === "build") hideFromGit(folder);
    const { document, lines } = await performAction(index, action, flags);
    const stopped = flags.watch ? watchUntilStopped(index, flags) : null;
    if (flags.json) printJson(document);
    else printLines(lines);
    await stopped;
    return EXIT.good;
  } finally {
    index.close();
  }
}
