// Chooses how to answer a search. A filter is the caller's code and may search too, so no state is kept in the core
// while it runs.
import { checkOptionNames, checkWholeNumber } from "@noclobber/errors";
import { checkFunction, synchronous } from "./checks.js";
import type { Graph, Hit, Vector } from "./graph.js";
import { MAX_BEAM } from "./settings.js";
import type { Side } from "./wasm.js";

/** Options of `search`. */
export interface SearchOptions {
  /** How many candidates the walk keeps. More is slower and finds more. Default 64, or twice `k`; past 4,096, all. */
  ef?: number | undefined;
  /** Only ids for which this is true are returned. */
  filter?: ((id: number) => boolean) | undefined;
}

const OPTION_NAMES = ["ef", "filter"];
const DEFAULT_EF = 64;
/** What things cost, in calls of a filter: one more place in the beam, and one exact distance. */
const BEAM_COST = 40;
const DISTANCE_COST = 8;
/** A scan holds this many slots' ids at a time. */
const SCAN_BLOCK = 4096;

/** Ids that passed the filter, each beside its node. */
interface Matches {
  readonly nodes: number[];
  readonly ids: number[];
}

function nearestFirst(a: Hit, b: Hit): number {
  return a.distance - b.distance;
}

/** A search that has a filter, or is too wide for a beam. */
class WideSearch {
  readonly #graph: Graph;
  readonly #side: Side;
  readonly #k: number;
  readonly #filter: SearchOptions["filter"];
  readonly #query: Float32Array;

  constructor(graph: Graph, side: Side, k: number, filter: SearchOptions["filter"]) {
    this.#graph = graph;
    this.#side = side;
    this.#k = k;
    this.#filter = filter;
    this.#query = graph.input.slice();
  }

  /** Widens the beam until it holds `ef` matches, or a scan would be cheaper. */
  run(ef: number): Hit[] {
    const slots = this.#graph.on(this.#side).lastSlot();
    let share = 1;
    for (let width = ef; width <= MAX_BEAM && width * BEAM_COST < slots * (1 + share * DISTANCE_COST); ) {
      const matches = this.#matchesOf(this.#walk(width));
      const matching = new Set(matches.nodes).size;
      if (matching >= ef) return this.#nearestOf(matches, []);
      share = (matching + 1) / (width + 1);
      width = Math.ceil((1.25 * ef) / share);
    }
    return this.#scan(slots);
  }

  #walk(width: number): number[] {
    const core = this.#graph.on(this.#side);
    this.#graph.input.set(this.#query);
    return Array.from({ length: core.walkToInput(this.#k, width) }, (_, index) => core.beamNode(index));
  }

  #scan(slots: number): Hit[] {
    let best: Hit[] = [];
    const block = Math.max(SCAN_BLOCK, this.#k);
    for (let first = 1; first <= slots; first += block) {
      const core = this.#graph.on(this.#side);
      const nodes: number[] = [];
      for (let slot = first; slot < first + block && slot <= slots; slot++) if (core.isNode(slot)) nodes.push(slot);
      best = this.#nearestOf(this.#matchesOf(nodes), best);
    }
    return best;
  }

  #matchesOf(nodes: readonly number[]): Matches {
    const core = this.#graph.on(this.#side);
    const all: Matches = { nodes: [], ids: [] };
    for (const node of nodes) {
      let slot = node;
      do {
        all.nodes.push(node);
        all.ids.push(core.idOf(slot));
        slot = core.nextTwin(slot);
      } while (slot !== node);
    }
    const filter = this.#filter;
    if (filter === undefined) return all;
    const matches: Matches = { nodes: [], ids: [] };
    for (const [index, id] of all.ids.entries()) {
      if (!synchronous("The filter", filter(id))) continue;
      matches.nodes.push(all.nodes[index] as number);
      matches.ids.push(id);
    }
    return matches;
  }

  #nearestOf({ nodes, ids }: Matches, best: Hit[]): Hit[] {
    const core = this.#graph.on(this.#side);
    this.#graph.input.set(this.#query);
    core.aimAtInput();
    const worst = best[this.#k - 1]?.distance ?? Infinity;
    let distance = 0;
    for (const [index, node] of nodes.entries()) {
      if (node !== nodes[index - 1]) distance = this.#graph.toMetric(core.exactDistance(node));
      if (distance < worst) best.push({ id: ids[index] as number, distance });
    }
    return best.sort(nearestFirst).slice(0, this.#k);
  }
}

export function search(graph: Graph, side: Side, query: Vector, k: number, options: SearchOptions = {}): Hit[] {
  checkOptionNames("search()", options, OPTION_NAMES);
  checkWholeNumber("k", k, 0);
  const { filter, ef: given } = options;
  if (filter !== undefined) checkFunction("filter", filter);
  const ef = given === undefined ? Math.max(DEFAULT_EF, 2 * k) : Math.max(k, checkWholeNumber("ef", given, 1));
  graph.load(query, "The query");
  if (k === 0) return [];
  if (filter === undefined && ef <= MAX_BEAM) return graph.nearestToInput(side, k, ef);
  return new WideSearch(graph, side, k, filter).run(ef);
}
