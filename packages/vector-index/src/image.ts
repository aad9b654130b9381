// Copies a graph into its serialized form, and back.
import { blankImage, damaged, type Image, seal } from "./format.js";
import { type Graph, MAX_VALUE } from "./graph.js";
import { type Core, DRAFT, PUBLISHED } from "./wasm.js";

/** As in `assembly/layout.ts`. */
const MAX_LEVEL = 15;

function bytesOfInput({ input }: Graph): Uint8Array {
  return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
}

export function idsOf(core: Core, node: number): number[] {
  const ids = [core.idOf(node)];
  for (let twin = core.nextTwin(node); twin !== node; twin = core.nextTwin(twin)) ids.push(core.idOf(twin));
  return ids;
}

export function linksOf(core: Core, node: number, level: number): number[] {
  const links: number[] = [];
  for (let index = 0; index < core.linkCount(node, level); index++) links.push(core.linkOf(node, level, index));
  return links;
}

export function nodesOf(core: Core): Uint32Array {
  return Uint32Array.from({ length: core.lastSlot() }, (_, index) => index + 1).filter((slot) => core.isNode(slot));
}

/** A node's words. `numbers` has each slot's number in the image, or 0 if it is no node. */
function wordsOf(core: Core, node: number, numbers: Uint32Array): number[] {
  const numberOf = (slot: number): number => numbers[slot] as number;
  const words = [idsOf(core, node).length, numberOf(core.nextOnTour(node)), core.levelOf(node)];
  for (let level = 0; level <= core.levelOf(node); level++) {
    const links = linksOf(core, node, level).map(numberOf).filter(Boolean);
    words.push(links.length, ...links);
  }
  return words;
}

/** Removed vectors are left out, and the nodes are numbered again without gaps. */
export function serialize(graph: Graph): Uint8Array {
  const core = graph.on(PUBLISHED);
  const nodes = nodesOf(core);
  const numbers = new Uint32Array(core.lastSlot() + 1);
  for (const [index, node] of nodes.entries()) numbers[node] = index + 1;
  const words = nodes.reduce((sum, node) => sum + wordsOf(core, node, numbers).length, 0);
  const entry = numbers[core.entryNode()] as number;
  const image = blankImage(graph.settings, { nodes: nodes.length, ids: core.size(), words, entry });

  const vector = bytesOfInput(graph);
  let [idCount, wordCount] = [0, 0];
  for (const [index, node] of nodes.entries()) {
    for (const id of idsOf(core, node)) image.ids.setFloat64(8 * idCount++, id, true);
    for (const word of wordsOf(core, node, numbers)) image.words.setUint32(4 * wordCount++, word, true);
    core.copyToInput(node);
    image.vectors.set(vector, index * vector.length);
  }
  return seal(image);
}

/** Reads an image's ids and words in order. A checksum can be right by design, so nothing in them is trusted. */
class Reader {
  readonly #image: Image;
  #ids = 0;
  #words = 0;

  constructor(image: Image) {
    this.#image = image;
  }

  word(least: number, most: number): number {
    const word = this.#words < this.#image.counts.words ? this.#image.words.getUint32(4 * this.#words++, true) : NaN;
    if (word >= least && word <= most) return word;
    throw damaged("a count or a link is out of range");
  }

  /** Returns the place of the next node's first id, and how many it has. */
  ids(): [first: number, count: number] {
    const count = this.word(1, this.#image.counts.ids - this.#ids);
    this.#ids += count;
    return [this.#ids - count, count];
  }

  finish(): void {
    if (this.#ids !== this.#image.counts.ids || this.#words !== this.#image.counts.words)
      throw damaged("its counts disagree");
  }
}

interface Visitor {
  node?(node: number, level: number, firstId: number, idCount: number, nextOnTour: number): void;
  link?(node: number, level: number, to: number): void;
}

function visitImage(image: Image, visitor: Visitor): void {
  const { nodes } = image.counts;
  const reader = new Reader(image);
  for (let node = 1; node <= nodes; node++) {
    const [firstId, idCount] = reader.ids();
    const [next, top] = [reader.word(1, nodes), reader.word(0, MAX_LEVEL)];
    visitor.node?.(node, top, firstId, idCount, next);
    for (let level = 0; level <= top; level++) {
      for (let left = reader.word(0, image.settings.m * (level === 0 ? 2 : 1)); left > 0; left--) {
        const to = reader.word(1, nodes);
        visitor.link?.(node, level, to);
      }
    }
  }
  reader.finish();
}

/** Whether following the tour from the entry meets every node once. */
export function isTourWhole(core: Core, nodes: number): boolean {
  const entry = core.entryNode();
  let node = entry;
  for (let step = 1; step <= nodes; step++) {
    node = core.nextOnTour(node);
    if (node === entry) return step === nodes;
  }
  return nodes === 0;
}

/** Fills the draft of an empty graph. */
export function restore(graph: Graph, image: Image): void {
  const { nodes, ids, entry } = image.counts;
  graph.checkRoom(ids);
  if (entry > nodes || (entry === 0) !== (nodes === 0)) throw damaged("it has no entry node");
  const core = graph.on(DRAFT);
  const vector = bytesOfInput(graph);
  const newId = (place: number): number => {
    const id = image.ids.getFloat64(8 * place, true);
    if (!Number.isSafeInteger(id) || id < 0 || core.has(id)) throw damaged(`the id ${id} is repeated or out of range`);
    return id;
  };

  visitImage(image, {
    node(node, level, firstId) {
      vector.set(image.vectors.subarray((node - 1) * vector.length, node * vector.length));
      if (!(core.peakOfInput() <= MAX_VALUE)) throw damaged("a vector has a value that is out of range");
      core.restoreNode(newId(firstId), level);
    },
  });
  visitImage(image, {
    node(node, _level, firstId, idCount, nextOnTour) {
      for (let twin = 1; twin < idCount; twin++) core.restoreTwin(newId(firstId + twin), node);
      core.restoreTour(node, nextOnTour);
    },
    link(node, level, to) {
      if (to === node || core.levelOf(to) < level) throw damaged("a link leads nowhere");
      core.restoreLink(node, level, to);
    },
  });
  core.restoreEntry(entry);
  if (!isTourWhole(core, nodes)) throw damaged("not every node can be reached");
}
