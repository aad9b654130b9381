import { formatResult, type ModeResult } from "@noclobber/stress/scheduler";
import { escapeControls, pluralize, shellQuote } from "@noclobber/text";
import { paragraph, table } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";
import type { StressFlags } from "./flags.js";
import type { Heading, Listing } from "./job.js";

export function titleOf({ suite, mode, mutant }: Heading): string {
  return escapeControls(mutant === undefined ? `${suite} ${mode}` : `${suite} mutant ${mutant}`);
}

function replayCommand(
  { suite, mode, mutant }: ModeResult,
  token: string,
  { file }: StressFlags,
  isLoneScenario: boolean,
): string {
  const words = [
    ...(isLoneScenario ? [] : [suite, mutant ?? mode]),
    ...(mutant === undefined ? [] : ["--mutants"]),
    ...(file === undefined ? [] : ["--file", file]),
    ...["--replay", token],
  ];
  return escapeControls(`noclobber stress ${words.map(shellQuote).join(" ")}`);
}

/** A line for a result that is ok; for any other, all that is known, ending with the command that replays it. */
export function renderResult(result: ModeResult, flags: StressFlags, isLoneScenario: boolean): string[] {
  const { ok, verdict, expected, mutant, failure } = result;
  const title = colors.bold(isLoneScenario ? escapeControls(result.suite) : titleOf(result));
  if (ok && flags.replay === undefined) {
    const note =
      failure === undefined
        ? result.explanation
        : `${mutant === undefined ? `${verdict}, as expected` : "caught"}: ${failure.error.split("\n", 1)[0]}`;
    return [`${colors.green("ok")}      ${title}  ${colors.dim(escapeControls(note))}`];
  }
  const wasMeantToFail = !ok && (expected === "failed" || expected === "race");
  const surprise =
    verdict === expected ? "it failed, but not by the oracle that is meant for it" : `expected ${expected}`;
  const text = formatResult(failure === undefined ? result : { ...result, failure: { ...failure, replay: null } });
  const place = failure?.stack?.match(/^\s+at (?!.*node:)(.*)/m)?.[1];
  return [
    `${ok ? colors.green("ok    ") : colors.red("NOT OK")}  ${title}${wasMeantToFail ? `  ${surprise}` : ""}`,
    ...text.split("\n").map((line) => line && `  ${line}`),
    ...(place === undefined ? [] : ["", `  Thrown at ${escapeControls(place)}`]),
    ...(failure?.replay ? ["", `  Replay: ${replayCommand(result, failure.replay, flags, isLoneScenario)}`] : []),
    "",
  ];
}

export function renderTotal(results: readonly ModeResult[]): string {
  const bad = results.filter(({ ok }) => !ok).length;
  return bad === 0
    ? colors.green(`\nAll ${pluralize(results.length, "result")} ok.`)
    : colors.red(`\n${bad} of ${pluralize(results.length, "result")} not ok.`);
}

export function renderListing({ suite, description, modes, mutants }: Listing): string[] {
  const rows = [
    ...modes.map((entry) => [entry.mode, entry.expected, entry.description]),
    ...mutants.map((entry) => [entry.mutant, "mutant", entry.description]),
  ];
  return [
    colors.bold(paragraph(`${suite}: ${description}`)),
    ...table(
      rows.map((row) => row.map((text) => text ?? "")),
      2,
    ),
  ];
}
