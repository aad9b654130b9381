// Compares the server's function `append_batch` with the pure `decide`. One scope gets batches that other commits
// overtake on their way to the server. A second scope gets the same commits in the order in which they landed, each
// decided alone under the lock, and written by plain statements.
import { done } from "@noclobber/memory/internal";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import fc from "fast-check";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { newName, newStore, open, overrideUnderLock, overriding, SERVER, schemaOf } from "./testing/server.ts";

/** A case makes some twenty commits, so it gets this share of the usual runs. */
const RUNS = Math.ceil(fc.readConfigureGlobal().numRuns / 16);

const TEXT_KEYS = ["a/1", "a/2", "a0", "b/1", "b/é", "c", "d", "e"];
const textKey = fc.constantFrom(...TEXT_KEYS);
const word = fc.constantFrom("tea", "cake", "plan");
const rarely = (value) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, value);
const call = (name, ...values) => fc.tuple(fc.constant(name), ...values);

const putOptions = fc.record({ ifVersion: rarely(fc.constantFrom(null, 1)), ttl: rarely(fc.constant(3_600_000)) });
const write = fc.oneof(
  { arbitrary: call("put", textKey, word, putOptions), weight: 4 },
  call("delete", textKey),
  call("increment", fc.constantFrom("a/n", "n")),
  call("append", fc.constantFrom("b/list", "list"), fc.nat(9)),
  call("effect", fc.constant("mail"), word),
);
const prefix = fc.constantFrom("a/", "b/");
const read = fc.oneof(
  call("get", textKey),
  call("list", prefix, fc.record({ limit: fc.constantFrom(1, 10) })),
  call("search", word, fc.record({ prefix, mode: fc.constantFrom("text", "vector") })),
);
const commitWith = (reads) =>
  fc.record({
    reads,
    writes: fc.array(write, { minLength: 1, maxLength: 2 }),
    idempotencyKey: rarely(fc.constantFrom("one", "two")),
  });
const blindCommit = commitWith(fc.constant([]));
const scenario = fc.record({
  present: fc.subarray(TEXT_KEYS),
  proposals: fc.array(commitWith(fc.array(read, { maxLength: 1 })), { minLength: 1, maxLength: 4 }),
  /** The commits that overtake each call of the function. */
  tails: fc.array(fc.array(blindCommit, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 2 }),
});

/** Does a commit's reads now, and gives a function that commits it. */
async function prepare(memory, agent, { reads, writes, idempotencyKey }) {
  const stage = (tx) => {
    for (const [name, ...values] of writes) tx[name](...values);
  };
  // With no read, the commit has no snapshot, and history gives it the commit before its own.
  if (reads.length === 0) return () => memory.transact({ agent, idempotencyKey, maxAttempts: 1 }, stage);
  const tx = await memory.begin({ agent, idempotencyKey });
  for (const [name, ...values] of reads) await tx[name](...values);
  return async () => {
    stage(tx);
    await tx.commit();
  };
}

function unlessRefused(committing) {
  return committing.catch((error) => expect(error.code).toBe("conflict"));
}

/** All that a batch writes, but for times and random tokens. `verify` checks the text index. */
const TABLES = {
  scopes: "seq, writes, next_expiry IS NULL AS never_expires",
  scoped_ops: "seq, kind, agent, snapshot, writes, idempotency_key, request_hash, ranges, searches, reads, result",
  scoped_versions: `id, key, seq, previous, kind, agent, ordinal, embeddable, expires - at AS ttl, list_bytes, list_field,
    text, delta, value`,
  scoped_entries: "key, ordinal, id, expires IS NULL AS never_expires",
  scoped_effects: "seq, place, name, lane, state, pins, input",
  // A vector ends at the last version of the batch that replaced it, so the two scopes differ in where.
  vectors_of_4: "id, generation, weight, vector::text, ended IS NULL AS is_current",
};

function isInside({ prefix, after, through }, key) {
  return key.startsWith(prefix) && (after === undefined || key > after) && (through === undefined || key <= through);
}

/** `change` rewrites the function's source, for the controls. */
async function startComparison(change = (source) => source) {
  const url = newStore();
  const schema = schemaOf(url);
  const client = new pg.Client(SERVER);
  await client.connect();
  onTestFinished(() => client.end());
  const select = async (table, columns, scope, condition = "TRUE") =>
    (
      await client.query(`SELECT ${columns} FROM ${schema}.${table} WHERE scope = $1 AND ${condition} ORDER BY 1, 2`, [
        scope,
      ])
    ).rows;

  let overtake = async () => {};
  let calls = [];
  let pendingReads = [];
  const overtaken = (real) =>
    overriding(real, {
      // Reads that overlap end together, so that proposals which were made together share a batch.
      async readCommitted(program, options) {
        const reading = real.readCommitted(program, options);
        pendingReads.push(reading);
        for (let settled = 0; settled < pendingReads.length; )
          settled = (await Promise.allSettled(pendingReads)).length;
        return reading;
      },
      async tryAppend(batch, precondition, options) {
        await overtake();
        const since = `seq > ${batch.base.seq}`;
        const versions = await select("scoped_versions", "id, key", options.scope, since);
        const ops = await select("scoped_ops", "seq, idempotency_key", options.scope, since);
        const { keys, ranges, idempotencyKeys } = precondition;
        const touched = {
          key: versions.some(({ key }) => keys.includes(key)),
          range: versions.some(({ key }) => ranges.some((range) => isInside(range, key))),
          idempotency: ops.some((op) => idempotencyKeys.includes(op.idempotency_key)),
        };
        const answer = await real.tryAppend(batch, precondition, options);
        calls.push({ batch, touched, isMoved: ops.length > 0, isRefused: answer === "overtaken" });
        return answer;
      },
    });
  const plain = overrideUnderLock(() => ({ appendAtOnce: () => done(false) }));
  const options = { embed: wordEmbedder(4) };
  const tested = await open(url, options, { driver: overtaken });
  const overtaker = await open(url, options);
  const reference = await open(url, options, {
    driver: (real) => overriding(plain.driver(real), { tryAppend: undefined }),
  });
  const definition = await client.query(`SELECT pg_get_functiondef('${schema}.append_batch'::regproc) AS source`);
  await client.query(change(definition.rows[0].source));

  const allCalls = [];
  async function compare({ present, proposals, tails }) {
    const scope = newName();
    const referenceScope = newName();
    const replays = new Map();
    for (const memory of [overtaker.scope(scope), reference.scope(referenceScope)])
      await memory.transact((tx) => {
        for (const key of ["first", ...present]) tx.put(key, "tea");
      });
    const prepareBoth = async (memory, commit) => {
      const agent = `agent ${replays.size}`;
      replays.set(agent, await prepare(reference.scope(referenceScope), agent, commit));
      return prepare(memory.scope(scope), agent, commit);
    };

    const waitingTails = [...tails];
    calls = [];
    pendingReads = [];
    overtake = async () => {
      for (const commit of waitingTails.shift() ?? []) await unlessRefused((await prepareBoth(overtaker, commit))());
    };
    const commits = [];
    for (const proposal of proposals) commits.push(await prepareBoth(tested, proposal));
    await Promise.all(commits.map((commit) => unlessRefused(commit())));

    for (const { agent } of (await select("scoped_ops", "seq, agent", scope)).slice(1)) await replays.get(agent)();
    for (const [table, columns] of Object.entries(TABLES))
      expect(await select(table, columns, scope), table).toEqual(await select(table, columns, referenceScope));
    expect(await overtaker.scope(scope).verify()).toMatchObject({ problems: [] });
    for (const { touched, isRefused } of calls) expect(isRefused).toBe(Object.values(touched).includes(true));
    allCalls.push(...calls);
  }
  return { property: fc.asyncProperty(scenario, compare), calls: allCalls };
}

const commitOf = (writes, reads = [], idempotencyKey = undefined) => ({ reads, writes, idempotencyKey });
const put = (key) => ["put", key, "cake", {}];
const overtakenBy = (tail, ...proposals) => ({ present: ["a/1"], proposals, tails: [[tail]] });

/** One case for each of the function's duties, which a short random search may miss. */
const CASES = {
  key: overtakenBy(commitOf([put("a/1")]), commitOf([put("c")], [["get", "a/1"]])),
  range: overtakenBy(commitOf([put("a/2")]), commitOf([put("c")], [["list", "a/"]])),
  idempotency: overtakenBy(commitOf([put("d")], [], "one"), commitOf([put("c")], [], "one")),
  renumbering: overtakenBy(commitOf([put("d")]), commitOf([put("c")]), commitOf([put("c"), ["effect", "mail", 1]])),
};

test("the server appends a batch after other commits just as deciding again would, unless they touched it", async () => {
  const { property, calls } = await startComparison();
  await fc.assert(property, { numRuns: RUNS, examples: Object.values(CASES).map((example) => [example]) });
  const moved = calls.filter(({ isMoved, isRefused }) => isMoved && !isRefused).map(({ batch }) => batch);
  expect(moved.length).toBeGreaterThan(RUNS / 4);
  expect(moved.some(({ base, replacedVectors }) => replacedVectors.some((id) => id > base.writes))).toBe(true);
  for (const reason of ["key", "range", "idempotency"]) expect(calls.some(({ touched }) => touched[reason])).toBe(true);
});

test.for([
  ["check keys", "key", "precondition->'keys' ? v.key", "FALSE", /changed/],
  ["check ranges", "range", "v.key BETWEEN bounds->>0 AND bounds->>1", "FALSE", /listed|changed|added|created/],
  ["renumber `previous`", "renumbering", "previous + seq_shift", "previous + 0", /scoped_versions/],
  ["renumber replaced vectors", "renumbering", "id::bigint + id_shift", "id::bigint + 0", /vectors_of_4/],
])("in the control, a function that does not %s is caught", async ([, name, right, wrong, message]) => {
  const { property } = await startComparison((source) => source.replace(right, wrong));
  const result = await fc.check(property, { numRuns: 1, examples: [[CASES[name]]], endOnFailure: true });
  expect(result.errorInstance?.message).toMatch(message);
});
