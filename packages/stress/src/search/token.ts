// Replay tokens. That of a schedule is `s1`, and then one part for each run of equal choices:
// `.<task>[_<branch>][b|a][x<times>]`. The letter marks a fault before or after the effect. So `s1.0x2.1b` is two steps
// of task 0, and then a step of task 1 that fails before its effect.
import { NoclobberError } from "../errors.js";
import { type Choice, type Fault, isSameChoice } from "../scheduler/choice.js";

const VERSION = 1;
const PART_PATTERN = /^(\d{1,6})(?:_(\d{1,6}))?([ba])?(?:x([1-9]\d{0,8}))?$/;
const FAULT_BY_LETTER: Readonly<Record<string, Fault>> = { b: "before", a: "after" };
/** How much of a bad token an error shows. */
const EXCERPT_CHARS = 40;

/** The start of a token: `s` for a schedule or `c` for a crash, and then the version. */
export function tokenHead(kind: "s" | "c"): string {
  return `${kind}${VERSION}`;
}

function encodePart({ task, branch, fault }: Choice, times: number): string {
  let part = String(task);
  if (branch > 0) part += `_${branch}`;
  if (fault !== null) part += fault[0];
  if (times > 1) part += `x${times}`;
  return part;
}

export function encodeSchedule(choices: readonly Choice[]): string {
  const parts = [tokenHead("s")];
  let times = 0;
  for (const [index, choice] of choices.entries()) {
    times++;
    const next = choices[index + 1];
    if (next !== undefined && isSameChoice(choice, next)) continue;
    parts.push(encodePart(choice, times));
    times = 0;
  }
  return parts.join(".");
}

/** The parts of a token after its head. */
export function tokenParts(token: string, kind: "s" | "c"): string[] {
  const [head = "", ...parts] = String(token).trim().split(".");
  if (head === tokenHead(kind)) return parts;
  if (head[0] !== kind || !/^[1-9]\d*$/.test(head.slice(1))) throw invalidToken(token);
  throw new NoclobberError(
    "unsupported_version",
    `This replay token is of version ${head.slice(1)}, but this release reads version ${VERSION}. Upgrade noclobber.`,
  );
}

export function invalidToken(token: string): NoclobberError {
  return new NoclobberError(
    "invalid_replay",
    `${JSON.stringify(String(token).slice(0, EXCERPT_CHARS))} is no replay token of this kind of run. Copy the whole of failure.replay.`,
  );
}

export function decodeSchedule(token: string, maxSteps: number): Choice[] {
  const choices: Choice[] = [];
  for (const part of tokenParts(token, "s")) {
    const [, task, branch = "0", faultLetter = "", times = "1"] = PART_PATTERN.exec(part) ?? [];
    if (task === undefined) throw invalidToken(token);
    // A run makes choices only in the first half of `maxSteps`.
    if (choices.length + Number(times) > Math.ceil(maxSteps / 2)) {
      throw new NoclobberError(
        "invalid_replay",
        "This replay token has too many steps. Give the maxSteps of the search that made it.",
      );
    }
    const choice: Choice = {
      task: Number(task),
      branch: Number(branch),
      fault: FAULT_BY_LETTER[faultLetter] ?? null,
    };
    for (let left = Number(times); left > 0; left--) choices.push(choice);
  }
  return choices;
}
