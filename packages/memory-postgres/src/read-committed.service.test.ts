// A commit is first decided with no lock and no snapshot, so each of its statements may see a later state of the store.
// These tests let a rival commit before each of those statements in turn.
import { waitFor } from "@noclobber/memory/internal";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { newName, newStore, open, overriding } from "./testing/server.ts";

const nothing = () => {};
const put = (key, value) => (memory) => memory.put(key, value);
const append = (item) => (memory) => memory.append("log", item);
const increment = (memory) => memory.increment("n");

/** `results` are the contents after the two orders in which the write and its rival may take effect. */
const CASES = {
  "a scope's first text, while another writer adds the first vectors": {
    start: nothing,
    write: put("a", "tea"),
    rival: put("b", "cake"),
    results: [{ a: "tea", b: "cake" }],
  },
  "a scope's first append, while another writer starts the list": {
    start: nothing,
    write: append("tea"),
    rival: append("cake"),
    results: [{ log: ["tea", "cake"] }, { log: ["cake", "tea"] }],
  },
  "an append, while the list is deleted": {
    start: append("plan"),
    write: append("tea"),
    rival: (memory) => memory.delete("log"),
    results: [{}, { log: ["tea"] }],
  },
  "an append, while the list is purged": {
    start: append("plan"),
    write: append("tea"),
    rival: (memory) => memory.purge("log", { scrub: false }),
    results: [{}, { log: ["tea"] }],
  },
  "an append, while the vectors are replaced": {
    start: append("plan"),
    write: append("tea"),
    rival: (memory) => memory.reembed(),
    results: [{ log: ["plan", "tea"] }],
  },
  "an increment, while the counter is purged": {
    start: put("n", 5),
    write: increment,
    rival: (memory) => memory.purge("n", { scrub: false }),
    results: [{}, { n: 1 }],
  },
  "an increment, while another writer makes one": {
    start: put("n", 5),
    write: increment,
    rival: increment,
    results: [{ n: 7 }],
  },
};

test.for(Object.entries(CASES))("%s, commits however the two interleave", async ([, race]) => {
  const { start, write, rival, results } = race;
  let beforeStatement = async () => {};
  const interrupted = (session) =>
    overriding(session, {
      *all(...statement) {
        yield* waitFor(beforeStatement());
        return yield* session.all(...statement);
      },
    });
  const driver = (real) =>
    overriding(real, {
      readCommitted: (program, options) => real.readCommitted((session) => program(interrupted(session)), options),
    });
  const url = newStore();
  const options = { embed: wordEmbedder(4) };
  const tested = await open(url, options, { driver });
  const other = await open(url, options);

  /** Returns false if the write has too few statements for the rival to run. */
  async function raceAt(position) {
    const name = newName();
    const scope = other.scope(name);
    await start(scope);
    let statements = 0;
    beforeStatement = async () => statements++ === position && rival(scope);
    await write(tested.scope(name));
    if (statements <= position) return false;
    const { items } = await scope.list();
    expect(results).toContainEqual(Object.fromEntries(items.map(({ key, value }) => [key, value])));
    expect(await scope.verify()).toMatchObject({ problems: [] });
    return true;
  }

  let races = 0;
  while (await raceAt(races)) races++;
  expect(races).toBeGreaterThan(1);
});
