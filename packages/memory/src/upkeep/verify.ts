// Checks that history, versions, entries and indexes agree.
import { pluralize, quote } from "@noclobber/text";
import { displayName, isTool } from "../keys.js";
import { activeVectors, type Head } from "../model/head.js";
import { embeddedText, hasExpired, searchedText, type Version } from "../model/version.js";
import { relativeScope, SCOPE_SEPARATOR } from "../scopes.js";
import { countOps, findViolations } from "../storage/checks.js";
import type { Document, Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { unindexedAmong } from "../storage/unindexed.js";
import { countLiveVectors, vectorsById } from "../storage/vectors.js";
import { type LongOptions, visitEntries, withInnerSessions } from "./progress.js";

/** What `verify` found, in this scope and those inside it. */
export interface VerifyReport {
  ok: boolean;
  keys: number;
  /** How many ops history holds. */
  ops: number;
  vectors: number;
  problems: string[];
}

const MAX_PROBLEMS = 100;

function isJson(text: string | null): boolean {
  try {
    JSON.parse(text ?? "");
    return true;
  } catch {
    return false;
  }
}

export function* verifyScope(session: Session, head: Head, options: LongOptions): Program<Omit<VerifyReport, "ok">> {
  const problems: string[] = [];
  const note = (problem: string, names: readonly string[]): void => {
    for (const name of names.slice(0, Math.max(0, MAX_PROBLEMS - problems.length)))
      problems.push(`${problem}: ${quote(displayName(name))}.`);
  };
  const compare = (noun: string, actual: number, wanted: number): void => {
    if (actual !== wanted) problems.push(`The store has ${pluralize(actual, noun)}, where it should have ${wanted}.`);
  };
  for (const [problem, names] of yield* findViolations(session, MAX_PROBLEMS)) note(problem, names);

  const generation = activeVectors(head);
  const expected = { keys: 0, documents: 0, vectors: 0 };
  yield* visitEntries(session, options, function* (rows) {
    const keys = rows.map(({ key }) => key);
    const unindexed = new Set(yield* unindexedAmong(session, keys));
    const documents: Document[] = [];
    const embeddable: Version[] = [];
    for (const row of rows) {
      if (!isJson(row.value)) {
        note("A value is not JSON", [row.key]);
        continue;
      }
      const text = unindexed.has(row.key) ? null : searchedText(row.key, row);
      if (text !== null) documents.push({ key: row.key, id: row.id, text });
      if (generation !== null && embeddedText(row.key, row) !== null) embeddable.push(row);
    }
    note("The text index is out of step", yield* session.misindexed(documents));
    const ids = embeddable.map(({ id }) => id);
    const vectors = yield* vectorsById(session, generation, ids);
    for (const { id, key } of embeddable)
      if (vectors.get(id)?.vector.length !== generation?.dimensions) note("A key has no vector", [key]);
    expected.keys += rows.filter((row) => !isTool(row.key) && !hasExpired(row, head.now)).length;
    expected.documents += documents.length;
    expected.vectors += embeddable.length;
  });

  const ops = yield* countOps(session);
  const vectors = generation === null ? 0 : yield* countLiveVectors(session, generation);
  compare("op", ops, head.seq - head.floor);
  compare("indexed text", yield* session.countDocuments(), expected.documents);
  compare("vector", vectors, expected.vectors);
  return { keys: expected.keys, ops, vectors, problems };
}

export function* verify(outer: Session, outerHead: Head, options: LongOptions): Program<VerifyReport> {
  const report = { ok: true, keys: 0, ops: 0, vectors: 0, problems: yield* outer.checkIntegrity() };
  for (const { session, head } of yield* withInnerSessions(outer, outerHead)) {
    const { keys, ops, vectors, problems } = yield* verifyScope(session, head, options);
    const path = relativeScope(outer.scope, session.scope)
      .split(SCOPE_SEPARATOR)
      .map((name) => quote(name));
    const where = session === outer ? "" : `In the scope ${path.join(" / ")}: `;
    const room = Math.max(0, MAX_PROBLEMS - report.problems.length);
    report.problems.push(...problems.slice(0, room).map((problem) => where + problem));
    report.keys += keys;
    report.ops += ops;
    report.vectors += vectors;
  }
  return { ...report, ok: report.problems.length === 0 };
}
