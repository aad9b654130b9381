// What `noclobber stress` prints on a terminal.
import { formatResult, type ModeResult } from "@noclobber/stress/scheduler";
import { escapeControls, pluralize, shellQuote } from "@noclobber/text";
import { paragraph, table } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";
import type { StressFlags } from "./flags.js";
import type { RunId, SuiteListing } from "./messages.js";

/** The first frame of a stack that is not in Node's own code. */
const FIRST_USER_FRAME = /^\s+at (?!.*node:)(.*)/m;

export function renderTitle({ suite, mode, mutant }: RunId): string {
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

/** Why a result is ok. A mutant or a control is ok because it failed. */
function describeOkResult({ explanation, verdict, mutant, failure }: ModeResult): string {
  if (failure === undefined) return explanation;
  const [firstLine] = failure.error.split("\n", 1);
  return mutant === undefined ? `${verdict}, as expected: ${firstLine}` : `caught: ${firstLine}`;
}

/** A line for a result that is ok; for any other, all that is known, ending with the command that replays it. */
export function renderResult(result: ModeResult, flags: StressFlags, isLoneScenario: boolean): string[] {
  const { ok, verdict, expected, failure } = result;
  const title = colors.bold(isLoneScenario ? escapeControls(result.suite) : renderTitle(result));
  if (ok && flags.replay === undefined) {
    const note = describeOkResult(result);
    return [`${colors.green("ok")}      ${title}  ${colors.dim(escapeControls(note))}`];
  }
  const wasMeantToFail = !ok && (expected === "failed" || expected === "race");
  const mismatch =
    verdict === expected ? "it failed, but not by the oracle that is meant for it" : `expected ${expected}`;
  // The replay token is left out of the text, since the whole command follows it.
  const text = formatResult(failure === undefined ? result : { ...result, failure: { ...failure, replay: null } });
  const thrownAt = failure?.stack?.match(FIRST_USER_FRAME)?.[1];
  return [
    `${ok ? colors.green("ok    ") : colors.red("NOT OK")}  ${title}${wasMeantToFail ? `  ${mismatch}` : ""}`,
    ...text.split("\n").map((line) => line && `  ${line}`),
    ...(thrownAt === undefined ? [] : ["", `  Thrown at ${escapeControls(thrownAt)}`]),
    ...(failure?.replay ? ["", `  Replay: ${replayCommand(result, failure.replay, flags, isLoneScenario)}`] : []),
    "",
  ];
}

export function renderTotal(results: readonly ModeResult[]): string {
  const badCount = results.filter(({ ok }) => !ok).length;
  return badCount === 0
    ? colors.green(`\nAll ${pluralize(results.length, "result")} ok.`)
    : colors.red(`\n${badCount} of ${pluralize(results.length, "result")} not ok.`);
}

export function renderListing({ suite, description, modes, mutants }: SuiteListing): string[] {
  const rows = [
    ...modes.map((entry) => [entry.mode, entry.expected, entry.description]),
    ...mutants.map((entry) => [entry.mutant, "mutant", entry.description]),
  ];
  return [
    colors.bold(paragraph(`${suite}: ${description}`)),
    ...table(
      // A user's suite may be plain JavaScript, and lack a description.
      rows.map((row) => row.map((text) => text ?? "")),
      2,
    ),
  ];
}
