import assert from "node:assert/strict";
import { type Result, runParallel, type Trial } from "@noclobber/stress";
import {
  Attachment,
  CACHE_LINE_BYTES,
  createShared,
  findGraphFaults,
  graphModule,
  indexOn,
  PUBLISHED,
  resolveSettings,
  watchedModule,
} from "@noclobber/vector-index/internal";
import { clusteredData, type Shape } from "./data.js";
import type { Flaw } from "./flaws.js";
import type { ThreadData } from "./vector-roles.js";

const ROLES = new URL("./vector-roles.js", import.meta.url);
const MIN_OVERLAPS = 100;
const TIMEOUT_MS = 600_000;
/** A run that races may also loop for ever, and has made its point long before. */
const RACING_TIMEOUT_MS = 20_000;

/** One workload on one index. */
export interface Scenario {
  readonly roles: Readonly<{ alone?: 1; owner?: 1; reader?: number }>;
  readonly shape: Shape;
  /** How many vectors are in before the threads start. */
  readonly preloaded: number;
  readonly searches: number;
  readonly k: number;
  readonly flaw: Flaw;
  /** Whether the first search and the first insert are forced to overlap. See `ThreadData.gate`. */
  readonly isGated?: boolean;
  /** Whether a race is the expected result. */
  readonly isRacing?: boolean;
}

/** The set-up and the oracle use the product's own build, on the same memory as the threads' watched one. */
export async function runScenario(scenario: Scenario, { seed = 1, signal }: Partial<Trial>): Promise<Result> {
  const { roles, shape, preloaded, searches, k, flaw } = scenario;
  const { vectors, queries } = clusteredData(shape, seed);
  const settings = resolveSettings({ dimensions: shape.dimensions, seed });
  const maxBytes = 2 ** 24 + shape.count * (8 * shape.dimensions + 1024);
  let commonScratch = 0;
  const attachment = new Attachment(createShared(await graphModule(), settings, maxBytes), {
    scratch(address) {
      commonScratch = address;
      return address;
    },
  });
  const index = indexOn(attachment, 0);
  for (const [id, vector] of vectors.slice(0, preloaded).entries()) index.upsert(id, vector);

  const data: ThreadData = {
    shared: { ...attachment.share(), module: await watchedModule() },
    flaw,
    commonScratch,
    vectors,
    queries,
    firstId: preloaded,
    searches,
    k,
    answers: preloaded === shape.count ? queries.map((query) => index.search(query, k)) : null,
    gate: scenario.isGated ? new Int32Array(new SharedArrayBuffer(8)) : null,
  };
  return runParallel({
    module: ROLES,
    roles,
    data,
    watch: { memory: Math.ceil(maxBytes / CACHE_LINE_BYTES) },
    locks: ["turn", "boundary"],
    minOverlaps: roles.alone ? 0 : MIN_OVERLAPS,
    timeout: scenario.isRacing ? RACING_TIMEOUT_MS : TIMEOUT_MS,
    signal,
    check({ reader: sizesSeen = [] }) {
      const lost = vectors.filter((vector, id) => !index.has(id) || index.search(vector, 1)[0]?.distance !== 0);
      assert.equal(lost.length, 0, "inserts were lost");
      assert.equal(index.size, shape.count);
      assert.deepEqual(findGraphFaults(attachment.graph.on(PUBLISHED), settings.m), []);
      assert(!roles.owner || sizesSeen.some((sizes) => Number(sizes) > 2), "no reader saw the index grow");
    },
  });
}
