// Turns what a user asks to undo into the ops to retract, and the ops to bring back.
import { quote } from "@noclobber/text";
import { invalidValue, NoclobberError } from "../errors.js";
import type { Head } from "../model/head.js";
import { type Op, parseRevivals } from "../model/op.js";
import { opId } from "../model/version.js";
import { lastOpBefore, latestAgents, opsOfAgent, readOp } from "../storage/ops.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { firstRetractedAfter, hasPrunedVoids, opsRetractedBy, revivingOpsAfter } from "../storage/retractions.js";
import type { UndoRequest } from "./cascade.js";

/** One op, by its id or version; or all of an agent's, from a time in milliseconds since 1970. */
export type UndoTarget =
  | { readonly op: string | number; readonly isCommitOnly?: boolean }
  | { readonly by: string; readonly since?: number | undefined };

type SelectedOp = Pick<Op, "seq" | "kind" | "retracted_by">;

const SUGGESTED_AGENTS = 10;

function parseOpId(op: string | number): number {
  const digits = /^(?:op)?([1-9]\d{0,14})$/i.exec(String(op))?.[1];
  if (digits === undefined) throw invalidValue("invalid_option", "An op", "an id such as op12, or a version", op);
  return Number(digits);
}

function prunedError(what: string): NoclobberError {
  return new NoclobberError(
    "past_retention",
    `${what} has been pruned, so who read it is not known. Write the right values instead.`,
  );
}

function* selectOneOp(session: Session, head: Head, seq: number, isCommitOnly = false): Program<SelectedOp> {
  const name = opId(seq);
  if (seq <= head.floor) throw prunedError(name);
  const op = yield* readOp(session, seq);
  if (op === undefined || op.kind === "read")
    throw new NoclobberError("not_found", `There is no ${name}. See the history.`);
  if (op.kind === "purge") throw new NoclobberError("cannot_retract", `${name} is a purge, which cannot be undone.`);
  if (op.kind === "retract" && isCommitOnly)
    throw new NoclobberError(
      "cannot_retract",
      `${name} is a retraction. To undo it, run noclobber memory undo ${name}.`,
    );
  // A retraction that was undone only in part can be undone again, for the rest.
  if (op.retracted_by !== null && (yield* opsRetractedBy(session, [seq])).length === 0)
    throw new NoclobberError("cannot_retract", `${name} was already retracted, by ${opId(op.retracted_by)}.`);
  return { ...op, seq };
}

/** The error for an agent that has nothing to undo. Names are easily mistyped, so it lists the latest agents. */
export function* nothingToUndoBy(session: Session, agent: string): Program<NoclobberError> {
  const names = (yield* latestAgents(session, SUGGESTED_AGENTS)).map((name) => quote(name));
  const hint = names.length === 0 ? "No commit names its agent." : `The latest commits are by ${names.join(", ")}.`;
  return new NoclobberError("not_found", `There is nothing by ${quote(agent)} to undo. ${hint}`);
}

function* selectOps(session: Session, head: Head, target: UndoTarget): Program<SelectedOp[]> {
  if ("op" in target) return [yield* selectOneOp(session, head, parseOpId(target.op), target.isCommitOnly)];
  const after = target.since === undefined ? 0 : yield* lastOpBefore(session, target.since);
  return yield* opsOfAgent(session, target.by, after);
}

/** The least of the numbers, or Infinity. `Math.min` cannot take very many arguments. */
function minimum(numbers: Iterable<number>): number {
  let found = Infinity;
  for (const number of numbers) found = Math.min(found, number);
  return found;
}

/** To undo a retraction is to bring back what it retracted, and to retract again what it had brought back. */
function* invertRetractions(
  session: Session,
  head: Head,
  retractions: readonly number[],
  selected: ReadonlySet<number>,
): Program<{ retract: number[]; revive: number[] }> {
  const revivingOps = (yield* revivingOpsAfter(session, minimum(retractions) - 1)).filter(({ seq }) =>
    selected.has(seq),
  );
  // Where both the retraction and its undoing are selected, they cancel out.
  const toRetractAgain = new Set(
    revivingOps
      .flatMap(parseRevivals)
      .filter(({ retracted_by }) => !selected.has(retracted_by))
      .map(({ op }) => op),
  );
  if (minimum(toRetractAgain) <= head.floor || (yield* hasPrunedVoids(session, head, retractions)))
    throw prunedError("Some of the work that the retraction undid or brought back");
  const retract: number[] = [];
  for (const seq of toRetractAgain) if ((yield* readOp(session, seq))?.retracted_by === null) retract.push(seq);
  const undone = yield* opsRetractedBy(session, retractions);
  return { retract, revive: undone.filter((seq) => !toRetractAgain.has(seq) && !selected.has(seq)) };
}

/**
 * Gives the request for a target, and the retractions that it undoes. Gives null if the target's ops are all undone
 * already.
 */
export function* resolveTarget(
  session: Session,
  head: Head,
  target: UndoTarget,
): Program<{ request: UndoRequest; retractions: number[] } | null> {
  const selected = yield* selectOps(session, head, target);
  const commits = selected.filter(({ kind, retracted_by }) => kind === "commit" && retracted_by === null);
  const retractions = selected.filter(({ kind }) => kind === "retract").map(({ seq }) => seq);
  const inverse =
    retractions.length === 0
      ? { retract: [], revive: [] }
      : yield* invertRetractions(session, head, retractions, new Set(selected.map(({ seq }) => seq)));
  const retract = new Set([...commits.map(({ seq }) => seq), ...inverse.retract]);
  const revive = new Set(inverse.revive);
  const first = minimum([...retract, ...revive]);
  if (first === Infinity) return null;

  const revivals = (yield* revivingOpsAfter(session, first)).flatMap(parseRevivals);
  // An op can come back only if what it read still stands, so the pass begins before every op that went or came back since.
  const earlier =
    revive.size === 0 ? [] : [yield* firstRetractedAfter(session, first), ...revivals.map(({ op }) => op)];
  const from = minimum([first, ...earlier]);
  const allRevivals = from === first ? revivals : (yield* revivingOpsAfter(session, from)).flatMap(parseRevivals);
  return { request: { retract, revive, from, revivals: allRevivals }, retractions };
}
