import { NoclobberError } from "../errors.js";
import { type Choice, isSameChoice } from "../scheduler/choice.js";

/** A token is `s1`, then for each stretch of equal choices `.<task>[_<branch>][b|a][x<times>]`. */
const VERSION = 1;
const STRETCH = /^(\d{1,6})(?:_(\d{1,6}))?([ba])?(?:x([1-9]\d{0,8}))?$/;

/** A letter for the kind of run, a schedule or a crash, and the version. */
export function tokenHead(kind: "s" | "c"): string {
  return `${kind}${VERSION}`;
}

export function encodeSchedule(choices: readonly Choice[]): string {
  const parts = [tokenHead("s")];
  let times = 0;
  for (const [index, choice] of choices.entries()) {
    times++;
    const next = choices[index + 1];
    if (next !== undefined && isSameChoice(choice, next)) continue;
    parts.push(
      `${choice.task}${choice.branch > 0 ? `_${choice.branch}` : ""}${choice.fault?.[0] ?? ""}${times > 1 ? `x${times}` : ""}`,
    );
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
    `${JSON.stringify(String(token).slice(0, 40))} is no replay token of this kind of run. Copy the whole of failure.replay.`,
  );
}

export function decodeSchedule(token: string, maxSteps: number): Choice[] {
  const choices: Choice[] = [];
  for (const part of tokenParts(token, "s")) {
    const [, task, branch = "0", fault, times = "1"] = STRETCH.exec(part) ?? [];
    if (task === undefined) throw invalidToken(token);
    if (choices.length + Number(times) > Math.ceil(maxSteps / 2)) {
      throw new NoclobberError(
        "invalid_replay",
        "This replay token has too many steps. Give the maxSteps of the search that made it.",
      );
    }
    const choice: Choice = {
      task: Number(task),
      branch: Number(branch),
      fault: fault === undefined ? null : fault === "b" ? "before" : "after",
    };
    for (let left = Number(times); left > 0; left--) choices.push(choice);
  }
  return choices;
}
