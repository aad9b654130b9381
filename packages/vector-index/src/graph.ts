import { types } from "node:util";
import type { Draft } from "./boundary.js";
import { checkedId, isList } from "./checks.js";
import { invalidValue, NoclobberError } from "./errors.js";
import { listIds, listNodes } from "./nodes.js";
import type { Settings } from "./settings.js";
import { type Core, DRAFT, PUBLISHED, type Side } from "./wasm.js";

/** A vector: an array or a typed array of numbers. */
export type Vector = ArrayLike<number>;

/** One result of a search. */
export interface Hit {
  id: number;
  distance: number;
}

/** Sums of squares of larger values could overflow a 32-bit float. */
export const MAX_VALUE = Math.fround(1e15);
/**
 * The share of the slots that ids may take. The rest is for removed slots, which wait for the sweep before they are
 * used again.
 */
const USABLE_SHARE = 0.92;
// Results of `stage`, as in `Staged` in `assembly/insert.ts`.
const NEEDS_PLAN = 1;
const NO_ROOM = 2;

/** One thread's wrapper around its WASM instance. It takes no lock, and runs none of the user's code. */
export class Graph implements Draft {
  readonly settings: Settings;
  /** The most ids that the index can hold. */
  readonly capacity: number;
  /** The vector that the core's next call works on. */
  readonly input: Float32Array;
  readonly #hits: Float64Array;
  readonly #core: Core;

  constructor(core: Core, buffer: ArrayBufferLike, settings: Settings) {
    this.#core = core;
    this.settings = settings;
    this.capacity = Math.floor(core.maxSlots.value * USABLE_SHARE);
    this.input = new Float32Array(buffer, core.input.value >>> 0, settings.dimensions);
    this.#hits = new Float64Array(buffer, core.hits.value >>> 0);
  }

  /** Points the core at one side, and returns it. It stays on that side until the next call of this. */
  on(side: Side): Core {
    this.#core.useSide(side);
    return this.#core;
  }

  /** Checks a vector, and makes it the input. */
  load(vector: Vector, name: string): void {
    const { dimensions, metric } = this.settings;
    if (!types.isFloat32Array(vector)) checkNumbers(vector, name);
    if (vector.length !== dimensions) {
      throw new NoclobberError(
        "invalid_vector",
        `${name} has ${vector.length} dimensions, but the index has ${dimensions}.`,
      );
    }
    this.input.set(vector);
    const peak = this.#core.peakOfInput();
    if (!(peak <= MAX_VALUE)) {
      const position = this.input.findIndex((value) => !(Math.abs(value) <= MAX_VALUE));
      throw invalidValue(
        "invalid_vector",
        `${name}, at position ${position},`,
        "a number between -1e15 and 1e15",
        vector[position],
      );
    }
    if (metric !== "cosine") return;
    if (peak === 0)
      throw new NoclobberError("invalid_vector", `${name} is all zeros, which has no cosine with anything.`);
    this.#core.normalizeInput(peak);
  }

  /**
   * Converts the core's distance, which is squared unless the metric is `dot`. Between unit vectors, half the squared
   * distance is 1 minus the cosine.
   */
  toMetric(distance: number): number {
    const { metric } = this.settings;
    if (metric === "l2") return Math.sqrt(distance);
    return metric === "cosine" ? distance / 2 : distance;
  }

  nearestToInput(side: Side, k: number, ef: number): Hit[] {
    const count = this.on(side).search(k, ef);
    const hits: Hit[] = [];
    for (let position = 0; position < 2 * count; position += 2) {
      hits.push({ id: this.#hits[position] as number, distance: this.toMetric(this.#hits[position + 1] as number) });
    }
    return hits;
  }

  vectorOf(side: Side, id: number): Float32Array | undefined {
    const core = this.on(side);
    const node = core.nodeOfId(checkedId(id));
    if (node === 0) return undefined;
    core.copyToInput(node);
    return this.input.slice();
  }

  ids(side: Side): number[] {
    const core = this.on(side);
    const ids = new Float64Array(core.size());
    let count = 0;
    for (const node of listNodes(core)) for (const id of listIds(core, node)) ids[count++] = id;
    return Array.from(ids.sort());
  }

  checkCapacity(size: number): void {
    if (size <= this.capacity) return;
    throw new NoclobberError(
      "index_full",
      `The index's memory has room for ${this.capacity} vectors, and ${size} are too many. Remove some, raise maxBytes (to 4 GiB at most), or use a second index.`,
    );
  }

  /** Makes the input the draft's vector for `id`. Returns whether it is a new node, at `index` of the batch. */
  stage(id: number, index: number): boolean {
    const core = this.on(DRAFT);
    if (core.size() >= this.capacity && !core.has(id)) this.checkCapacity(core.size() + 1);
    const staged = core.stage(id, index);
    if (staged !== NO_ROOM) return staged === NEEDS_PLAN;
    throw new NoclobberError(
      "index_full",
      "The index has no room for both the old vectors and those that replace them. Replace fewer in one maintain().",
    );
  }

  upsert(given: number, vector: Vector): void {
    const id = checkedId(given);
    this.load(vector, `The vector of id ${id}`);
    const isNewNode = this.stage(id, 0);
    if (!isNewNode) return;
    this.#core.plan(0);
    this.#core.link(0);
  }

  remove(id: number): boolean {
    return this.on(DRAFT).remove(checkedId(id)) === 1;
  }

  get isDirty(): boolean {
    return this.#core.isDirty() === 1;
  }

  publish(afterDeath: boolean): void {
    this.on(DRAFT).settle(PUBLISHED, afterDeath);
  }

  discard(afterDeath: boolean): void {
    if (afterDeath || this.isDirty) this.on(DRAFT).settle(DRAFT, afterDeath);
  }
}

/** Copying into floats would turn `null` into 0 and `"1"` into 1, and hide the caller's mistake. */
function checkNumbers(vector: unknown, name: string): void {
  if (!isList(vector)) throw invalidValue("invalid_vector", name, "an array or a typed array of numbers", vector);
  for (let position = 0; position < vector.length; position++) {
    if (typeof vector[position] !== "number")
      throw invalidValue("invalid_vector", `${name}, at position ${position},`, "a number", vector[position]);
  }
}
