import { NoclobberError } from "@noclobber/errors";
import type { ModeResult } from "@noclobber/stress";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines } from "../terminal/output.js";
import { type ProgressBar, startProgress } from "../terminal/progress.js";
import type { Job, SuiteListing } from "./messages.js";
import { supervise } from "./supervise.js";
import { renderListing, renderResult, renderTitle, renderTotal } from "./text.js";

export async function runStress(job: Job): Promise<ExitCode> {
  const { flags } = job;
  if (flags.strategy !== undefined && flags.file === undefined)
    throw new NoclobberError("bad_usage", "--strategy needs --file. A suite's modes choose their own.");
  const results: ModeResult[] = [];
  let listing: SuiteListing[] = [];
  let title = "";
  let progress: ProgressBar | undefined;
  const stopProgress = (): void => {
    progress?.stop();
    progress = undefined;
  };

  await supervise(job, (message) => {
    if (message.type === "listing") listing = message.suites;
    if (message.type === "begin") title = renderTitle(message.run);
    if (message.type === "progress") {
      progress ??= startProgress(message.total, title);
      progress.update(message.runs);
    }
    if (message.type === "result") {
      stopProgress();
      results.push(message.result);
      if (!flags.json) printLines(renderResult(message.result, flags, message.isLoneScenario));
    }
  }).finally(stopProgress);

  if (flags.list) {
    if (flags.json) printJson({ suites: listing });
    else printLines(listing.flatMap(renderListing));
    return EXIT.good;
  }
  const ok = results.every((result) => result.ok);
  if (flags.json) printJson({ ok, results });
  else if (results.length > 1) printLines([renderTotal(results)]);
  return ok ? EXIT.good : EXIT.bad;
}
