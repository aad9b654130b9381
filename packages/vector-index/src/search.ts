// Chooses how to answer a search: by one walk, by wider and wider walks, or by a scan. A filter is the user's code and
// may itself search, so no state is kept in the core while it runs.
import { checkOptionNames, checkWholeNumber } from "@noclobber/errors";
import { checkFunction, requireSynchronous } from "./checks.js";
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
/** Costs in units of one call of a filter: of one more entry in the beam, and of one exact distance. */
const BEAM_COST = 40;
const DISTANCE_COST = 8;
/** A beam is made this much wider than the share of matches so far suggests. */
const WIDTH_MARGIN = 1.25;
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

/** A scan calls the filter for every slot, and computes a distance for the share of them that match. */
function isWalkCheaperThanScan(width: number, slots: number, matchRate: number): boolean {
  return width * BEAM_COST < slots * (1 + matchRate * DISTANCE_COST);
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
    let matchRate = 1;
    let width = ef;
    while (width <= MAX_BEAM && isWalkCheaperThanScan(width, slots, matchRate)) {
      const matches = this.#filterNodes(this.#walk(width));
      const matchingNodes = new Set(matches.nodes).size;
      if (matchingNodes >= ef) return this.#keepNearest(matches, []);
      matchRate = (matchingNodes + 1) / (width + 1);
      width = Math.ceil((WIDTH_MARGIN * ef) / matchRate);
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
      best = this.#keepNearest(this.#filterNodes(nodes), best);
    }
    return best;
  }

  #filterNodes(nodes: readonly number[]): Matches {
    const core = this.#graph.on(this.#side);
    const candidates: Matches = { nodes: [], ids: [] };
    for (const node of nodes) {
      let slot = node;
      do {
        candidates.nodes.push(node);
        candidates.ids.push(core.idOf(slot));
        slot = core.nextDuplicate(slot);
      } while (slot !== node);
    }
    const filter = this.#filter;
    if (filter === undefined) return candidates;
    const matches: Matches = { nodes: [], ids: [] };
    for (const [index, id] of candidates.ids.entries()) {
      if (!requireSynchronous("The filter", filter(id))) continue;
      matches.nodes.push(candidates.nodes[index] as number);
      matches.ids.push(id);
    }
    return matches;
  }

  /** Merges the matches into `best`, and returns the nearest `k`. */
  #keepNearest({ nodes, ids }: Matches, best: Hit[]): Hit[] {
    const core = this.#graph.on(this.#side);
    this.#graph.input.set(this.#query);
    core.setTargetToInput();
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
  const { filter, ef: requestedEf } = options;
  if (filter !== undefined) checkFunction("filter", filter);
  const ef =
    requestedEf === undefined ? Math.max(DEFAULT_EF, 2 * k) : Math.max(k, checkWholeNumber("ef", requestedEf, 1));
  graph.load(query, "The query");
  if (k === 0) return [];
  if (filter === undefined && ef <= MAX_BEAM) return graph.nearestToInput(side, k, ef);
  return new WideSearch(graph, side, k, filter).run(ef);
}
