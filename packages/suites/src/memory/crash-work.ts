// The work that is killed: commits that each write rows, text, vectors and an effect, commits of several callers
// that share a flush, and the dispatch of the effects.
import { appendFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Driver, Seams, Session } from "@noclobber/memory/internal";
import type { Victim } from "@noclobber/stress";
import { type Flaw, openMemory, override, withWriteSession } from "./flaws.js";

const COMMITS = 10;
export const BATCH_CALLERS = ["ann", "bob", "cy"];

/** A commit that its caller was told of, or the start of a flush for several callers. */
export type JournalEntry = { readonly caller: string; readonly number: number } | "batch";

export interface CrashJob {
  readonly flaw: Flaw;
  /** A PostgreSQL server, where each run has a schema of its own. */
  readonly url: string | undefined;
}

export function storeLocation(folder: string, { url }: CrashJob): string {
  const schema = `crash_${Buffer.from(basename(dirname(folder)).slice(-20)).toString("hex")}`;
  return url === undefined ? join(folder, "agents.db") : `${url}?schema=${schema}`;
}

/** Each number has a direction of its own. */
export function embed(texts: string[]): number[][] {
  return texts.map((text) =>
    Array.from({ length: COMMITS + 1 }, (_, axis) => Number(text === `note ${axis}` || axis === COMMITS)),
  );
}

function withCrashPoints(real: Driver, point: Victim["point"]): Driver {
  const withPointPerStatement = (session: Session): Partial<Session> => {
    const before =
      (name: "all" | "insert" | "index") =>
      (first: unknown, ...otherArguments: unknown[]) => {
        point(`${name} ${String(first).slice(0, 24)}`);
        return Reflect.apply(session[name], session, [first, ...otherArguments]);
      };
    return { all: before("all"), insert: before("insert"), index: before("index") };
  };
  const inner = withWriteSession(real, withPointPerStatement);
  const tryAppend = real.tryAppend?.bind(real);
  return override(real, {
    write: (section, options) =>
      inner
        .write(function* (session, head) {
          const value = yield* section(session, head);
          point("before COMMIT");
          return value;
        }, options)
        .finally(() => point("after COMMIT")),
    tryAppend:
      tryAppend &&
      ((...args) => {
        point("before an append");
        return tryAppend(...args).finally(() => point("after an append"));
      }),
  });
}

export async function victim({ folder, data, point, acknowledge }: Victim<CrashJob>): Promise<void> {
  const writeJournal = (entry: JournalEntry): void => acknowledge(entry);
  const seams: Seams = {
    driver: (real) => withCrashPoints(real, point),
    independent(count, waiting) {
      if (waiting > 1) writeJournal("batch");
      return count;
    },
  };
  point("before the store is created");
  const memory = await openMemory(storeLocation(folder, data), data.flaw, seams, { embed });

  async function count(number: number): Promise<void> {
    await memory.transact(async (tx) => {
      tx.put("count", ((await tx.get<number>("count")) ?? 0) + 1);
      tx.put(`notes/${number}`, `note ${number}`);
      tx.append("log", number);
      tx.effect("announce", number);
    });
    writeJournal({ caller: "counter", number });
  }
  async function mark(caller: string, number: number): Promise<void> {
    await memory.transact((tx) => {
      tx.append(`marks/${caller}`, number);
      tx.increment("marks/total");
    });
    writeJournal({ caller, number });
    point("between the replies of a batch");
  }

  for (let number = 0; number < COMMITS; number++) {
    await count(number);
    await Promise.all(BATCH_CALLERS.map((caller) => mark(caller, number)));
    await memory.dispatch(
      ({ input }) => {
        appendFileSync(join(folder, "outside"), `${input}\n`);
        point("after a delivery");
      },
      { lease: 100 },
    );
  }
  await memory.close();
}
