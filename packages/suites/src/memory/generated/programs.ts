// The fast-check generators of programs.
import fc, { type Arbitrary } from "fast-check";
import {
  COUNTER_KEY,
  type Command,
  KEYS,
  type KeyRead,
  type KeyWrite,
  LIST_KEY,
  type Listing,
  type Move,
  NOTE_KEYS,
  type Program,
  type Search,
  type SearchMode,
  type Step,
  type Theme,
  TICK_MS,
  type Word,
} from "./commands.js";

function weighted<T>(...choices: [weight: number, arbitrary: Arbitrary<T>][]): Arbitrary<T> {
  return fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
}

/** A record with this `call`. */
function call<const Call extends string, Fields>(
  name: Call,
  fields: { [Name in keyof Fields]: Arbitrary<Fields[Name]> },
): Arbitrary<{ call: Call } & Fields> {
  return fc.record<Fields>(fields).map((values) => ({ call: name, ...values }));
}

const key = fc.constantFrom(...KEYS);
const noteKey = fc.constantFrom(...NOTE_KEYS);
const word = fc.constantFrom<Word>("tea", "tea", "tea", "coffee", "milk");
const small = fc.integer({ min: 1, max: 3 });
const isConditional = fc.constantFrom(false, false, true);
const idempotencyKey = fc.constantFrom(undefined, undefined, undefined, undefined, "step-1");
const paging = {
  prefix: fc.constantFrom("", "a/"),
  limit: fc.constantFrom(1, 1, 2, 3, 9),
  pages: fc.constantFrom(1, 1, 2, 9),
};

/** The options that all the generators of one program share. */
interface ProgramOptions {
  readonly theme: Theme;
  readonly hasEmbedder: boolean;
}

const shortTtl = fc.constantFrom(TICK_MS, TICK_MS, 2 * TICK_MS);

function ttl({ theme }: ProgramOptions): Arbitrary<number | undefined> {
  return weighted<number | undefined>([theme === "expiry" ? 1 : 12, fc.constant(undefined)], [2, shortTtl]);
}

function put(options: ProgramOptions, key: Arbitrary<string> = noteKey): Arbitrary<KeyWrite> {
  const isSearchable = fc.constantFrom(true, true, true, false);
  return call("put", { key, word, isSearchable, isConditional, ttl: ttl(options) });
}

function keyWrite(options: ProgramOptions): Arbitrary<KeyWrite> {
  return weighted<KeyWrite>(
    [4, put(options)],
    [3, call("delete", { key: weighted([4, noteKey], [1, key]), isConditional })],
    [1, call("append", { item: small })],
    [1, call("increment", { by: small })],
    [Number(options.theme === "expiry"), call("reset", { key: fc.constantFrom(COUNTER_KEY, LIST_KEY), ttl: shortTtl })],
  );
}

const items = call("items", { keys: fc.uniqueArray(key, { maxLength: 3 }) });
const listing: Arbitrary<Listing> = call("list", { order: fc.constantFrom("key", "created"), ...paging });

function search({ hasEmbedder }: ProgramOptions): Arbitrary<Search> {
  const modes: SearchMode[] = ["text", "keywords", "substring"];
  if (hasEmbedder) modes.push("vector", "hybrid");
  return call("search", { mode: fc.constantFrom(...modes), word, minSimilarity: fc.constantFrom(-1, 0.5), ...paging });
}

function keyRead(options: ProgramOptions): Arbitrary<KeyRead> {
  return weighted<KeyRead>([2, call("get", { key })], [1, items], [2, listing], [4, search(options)]);
}

function steps(options: ProgramOptions): Arbitrary<Step[]> {
  const anyStep = weighted<Step>(
    [8, keyRead(options)],
    [8, keyWrite(options)],
    [2, call("peek", { key })],
    [1, call("expect", { key })],
    [1, call("put-invalid", { key })],
    [1, call("putTool", { definition: small })],
    [5, fc.record({ call: fc.constantFrom("tool", "tools", "deleteTool", "effect", "effect") })],
  );
  // With one read, nothing else makes the commit conflict, so a gap in that read's validation shows.
  return fc.oneof(fc.tuple(keyRead(options), keyWrite(options)), fc.array(anyStep, { minLength: 1, maxLength: 5 }));
}

function commit(options: ProgramOptions): Arbitrary<Command> {
  const fields = { steps: steps(options), catchesErrors: fc.boolean(), idempotencyKey };
  const claim = weighted<string[] | undefined>(
    [3, fc.constant(undefined)],
    [1, fc.uniqueArray(noteKey, { minLength: 1, maxLength: 2 })],
  );
  return weighted<Command>(
    [10, call("transact", { ...fields, claim })],
    [3, call("begin", fields)],
    [6, call("write", { step: keyWrite(options), idempotencyKey })],
  );
}

function command(options: ProgramOptions): Arbitrary<Command> {
  const { theme } = options;
  const upkeep = fc.constantFrom(
    "dispatch",
    "resolveEffect",
    "prune",
    "verify",
    options.hasEmbedder ? "reembed" : "dispatch",
  );
  return weighted<Command>(
    [19, commit(options)],
    [2, call("read", { step: fc.oneof(keyRead(options), keyRead(options), call("export", {})) })],
    [theme === "upkeep" ? 3 : 1, call("purge", { key: weighted([2, noteKey], [1, key]) })],
    [theme === "upkeep" || theme === "expiry" ? 3 : 1, call("retract", { back: fc.nat(3) })],
    [theme === "upkeep" ? 6 : 2, fc.record({ call: upkeep })],
    [theme === "expiry" ? 2 : 0, fc.constant({ call: "prune" })],
  );
}

/** A session reads in one call, and writes in a later one. Another writer may come between them. */
function readThenWrite(options: ProgramOptions): Arbitrary<Move[]> {
  const anyRead = fc.oneof(items, listing, search(options));
  const wholeSearch = search(options).map((step) => ({ ...step, word: "tea" as const, limit: 9 }));
  const sameKey = (key: string) =>
    fc.tuple(fc.constant({ call: "items", keys: [key] } as const), put(options, fc.constant(key)));
  const pair = fc.oneof(
    fc.tuple(anyRead, keyWrite(options)),
    fc.tuple(wholeSearch, put(options)),
    noteKey.chain(sameKey),
  );
  const between = fc.array(call("write", { step: put(options), idempotencyKey }), { maxLength: 2 });
  return fc
    .tuple(pair, between)
    .map(([[read, write], otherWrites]) => [
      [{ call: "session-read", step: read }],
      otherWrites,
      [{ call: "session-write", step: write }],
    ]);
}

function transaction(steps: Arbitrary<Step[]>): Arbitrary<Command> {
  return call("transact", { steps, catchesErrors: fc.boolean(), idempotencyKey: fc.constant(undefined) });
}

/** A peek is not validated, so these only let other callers' steps pass. */
function idleSteps(length: number): Step[] {
  return Array.from({ length }, () => ({ call: "peek", key: COUNTER_KEY }));
}

// Each scene is one move that chance alone would seldom make. The commands take their steps in turn.

/** Several callers read, and then commit together. */
function crowdScene(options: ProgramOptions): Arbitrary<Move> {
  const update = noteKey.chain((key) =>
    fc.tuple(fc.constant<Step>({ call: "get", key }), put(options, fc.constant(key))),
  );
  const readThenPut = weighted<Step[]>([3, update], [1, fc.tuple(listing, put(options))]);
  return fc.array(transaction(readThenPut), { minLength: 3, maxLength: 4 });
}

/** The clock moves after a transaction's first read. */
function expiryScene(options: ProgramOptions): Arbitrary<Move> {
  const twoReads = fc.tuple(fc.oneof(items, listing), keyRead(options), keyWrite(options));
  return fc.tuple(transaction(fc.oneof(steps(options), twoReads)), fc.constant({ call: "tick" } as const));
}

/** A key is purged between two reads of a transaction, which may go on to write. */
function purgeScene(options: ProgramOptions): Arbitrary<Move> {
  const first = fc.oneof(fc.constant<Step>({ call: "items", keys: NOTE_KEYS }), listing);
  const parts = fc.tuple(first, keyRead(options), fc.array(keyWrite(options), { maxLength: 1 }));
  const steps = parts.map(([read, again, writes]) => [read, ...idleSteps(1), again, ...writes]);
  return fc.tuple(transaction(steps), call("purge", { key: noteKey }));
}

/** The hits that follow a search's first page are deleted before its transaction commits. */
function cursorScene(options: ProgramOptions): Arbitrary<Move> {
  const searching = search(options).map((step): Step[] => [
    { ...step, word: "tea", limit: 1, pages: 1 },
    ...idleSteps(4),
    { call: "increment", by: 1 },
  ]);
  const deleting = small.map((kept): Step[] => [
    ...idleSteps(3),
    ...NOTE_KEYS.slice(kept).map((key) => ({ call: "delete", key, isConditional: false }) as const),
  ]);
  return fc.tuple(transaction(searching), transaction(deleting));
}

function moves(options: ProgramOptions): Arbitrary<Move[]> {
  const weightOf = (theme: Theme): number => (options.theme === theme ? 12 : 1);
  const together = fc.array(weighted([6, commit(options)], [1, command(options)]), { minLength: 2, maxLength: 4 });
  const move = weighted<Move>(
    [30, command(options).map((single) => [single])],
    [2 * weightOf("batches"), fc.oneof(together, crowdScene(options))],
    [2 * weightOf("expiry"), fc.oneof(expiryScene(options), fc.constant<Move>([{ call: "tick" }]))],
    [weightOf("upkeep"), purgeScene(options)],
    [weightOf("transactions"), cursorScene(options)],
  );
  const someMoves = weighted<Move[]>(
    [16, move.map((single) => [single])],
    [weightOf("sessions"), readThenWrite(options)],
  );
  const maxLength = options.theme === "batches" || options.theme === "sessions" ? 4 : 5;
  return fc.array(someMoves, { minLength: 1, maxLength, size: "max" }).map((lists) => lists.flat());
}

function programWith(options: ProgramOptions): Arbitrary<Program> {
  const scope = options.theme === "scopes" ? fc.constantFrom(null, "ann", "ann", "bob") : fc.constant(null);
  const note = weighted<Word | undefined>([1, fc.constant(undefined)], [options.theme === "sessions" ? 1 : 2, word]);
  return fc.record({
    hasEmbedder: fc.constant(options.hasEmbedder),
    notes: fc.tuple(...NOTE_KEYS.map(() => note)),
    ttl: ttl(options),
    agents: fc.array(fc.record({ scope, moves: moves(options) }), { minLength: 2, maxLength: 4 }),
  });
}

export function programsWithThemes(themes: readonly Theme[]): Arbitrary<Program> {
  return fc.oneof(
    ...themes.map((theme) =>
      weighted([2, programWith({ theme, hasEmbedder: false })], [1, programWith({ theme, hasEmbedder: true })]),
    ),
  );
}
