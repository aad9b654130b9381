// The work that is killed: commits that each write rows, text, vectors and an effect, and their dispatch.
import { appendFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Driver, Session } from "@noclobber/memory/internal";
import type { Victim } from "@noclobber/stress";
import { type Flaw, open, overriding, writingThrough } from "./flaws.js";

const COMMITS = 10;

export interface CrashJob {
  readonly flaw: Flaw;
  /** A PostgreSQL server, where each run has a schema of its own. */
  readonly url: string | undefined;
}

export function storeOf(folder: string, { url }: CrashJob): string {
  const schema = `crash_${Buffer.from(basename(dirname(folder)).slice(-20)).toString("hex")}`;
  return url === undefined ? join(folder, "agents.db") : `${url}?schema=${schema}`;
}

/** Each number has a direction of its own. */
export function embed(texts: string[]): number[][] {
  return texts.map((text) =>
    Array.from({ length: COMMITS + 1 }, (_, axis) => Number(text === `note ${axis}` || axis === COMMITS)),
  );
}

function withPoints(real: Driver, point: Victim["point"]): Driver {
  const pointed = (session: Session): Partial<Session> => {
    const before =
      (name: "all" | "insert" | "index") =>
      (first: unknown, ...rest: unknown[]) => {
        point(`${name} ${String(first).slice(0, 24)}`);
        return Reflect.apply(session[name], session, [first, ...rest]);
      };
    return { all: before("all"), insert: before("insert"), index: before("index") };
  };
  const inner = writingThrough(real, pointed);
  return overriding(real, {
    write: (section, options) =>
      inner
        .write(function* (session, head) {
          const value = yield* section(session, head);
          point("before COMMIT");
          return value;
        }, options)
        .finally(() => point("after COMMIT")),
  });
}

export async function victim({ folder, data, point, acknowledge }: Victim<CrashJob>): Promise<void> {
  point("before the store is created");
  const memory = await open(storeOf(folder, data), data.flaw, { driver: (real) => withPoints(real, point) }, { embed });
  for (let number = 0; number < COMMITS; number++) {
    await memory.transact(async (tx) => {
      tx.put("count", ((await tx.get<number>("count")) ?? 0) + 1);
      tx.put(`notes/${number}`, `note ${number}`);
      tx.append("log", number);
      tx.effect("announce", number);
    });
    acknowledge(number);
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
