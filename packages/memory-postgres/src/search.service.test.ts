import { openMemory } from "@noclobber/memory";
import { postgres } from "@noclobber/memory-postgres";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { newName, SERVER, sql } from "./testing/server.ts";

const KEYS = 3000;

/** The most rows that any step of a plan read, whether it kept them or not. */
function mostRowsRead(step) {
  const own = step["Actual Rows"] + (step["Rows Removed by Filter"] ?? 0);
  return Math.max(own, ...(step.Plans ?? []).map(mostRowsRead));
}

/** Searches for a word, and has the server say how it ran the statement that ranks the matches. */
async function planOfSearch(memory, word) {
  const query = pg.Client.prototype.query;
  const explained = [];
  const spy = vi.spyOn(pg.Client.prototype, "query").mockImplementation(function (statement, ...rest) {
    if (statement.text?.includes("ts_rank"))
      explained.push(query.call(this, `EXPLAIN (ANALYZE, FORMAT JSON) ${statement.text}`, statement.values));
    return query.call(this, statement, ...rest);
  });
  const { hits } = await memory.search(word).finally(() => spy.mockRestore());
  expect(hits).toHaveLength(1);
  return (await explained[0]).rows[0]["QUERY PLAN"][0].Plan;
}

test("a search for a rare word reads only its own rows, with statistics and without", async () => {
  const schema = newName();
  const root = await openMemory(postgres(SERVER, { schema }));
  onTestFinished(() => root.close());
  const memories = [root, root.scope("inner")];
  for (const memory of memories) {
    await memory.transact((tx) => {
      for (let number = 0; number < KEYS; number++) tx.put(`notes/${number}`, `a note on ticket${number}`);
    });
  }
  for (const memory of memories) expect(mostRowsRead(await planOfSearch(memory, "ticket77"))).toBeLessThan(10);
  await sql(`ANALYZE ${schema}.texts`);
  for (const memory of memories) expect(mostRowsRead(await planOfSearch(memory, "ticket77"))).toBeLessThan(10);
});
