// Copies a graph into its serialized form, and back.
import { blankImage, corruptError, type Image, seal, serializedVectorBytes } from "./format.js";
import { type Graph, MAX_VALUE } from "./graph.js";
import { listIds, listLinks, listNodes } from "./nodes.js";
import { type Core, DRAFT, PUBLISHED } from "./wasm.js";

/** As in `assembly/layout.ts`. */
const MAX_LEVEL = 15;

function bytesOfInput({ input }: Graph): Uint8Array {
  return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
}

/** The part of an image that holds the vector at `index`. */
function vectorBytesAt({ settings, vectors }: Image, index: number): Buffer {
  const size = serializedVectorBytes(settings);
  return vectors.subarray(index * size, (index + 1) * size);
}

function saveVector(graph: Graph, core: Core, node: number, bytes: Buffer): void {
  core.copyToInput(node);
  if (graph.settings.storage === "float32") {
    bytes.set(bytesOfInput(graph));
    return;
  }
  const { input } = graph;
  const scale = core.scaleOfNode(node);
  bytes.writeFloatLE(scale);
  // A buffer keeps the low byte of a negative number, which is its two's complement.
  for (let axis = 0; axis < input.length; axis++) bytes[4 + axis] = (input[axis] as number) / scale;
}

/** Makes a saved vector the graph's input. */
function loadVector(graph: Graph, bytes: Buffer): void {
  if (graph.settings.storage === "float32") {
    bytesOfInput(graph).set(bytes);
    return;
  }
  const { input } = graph;
  const scale = bytes.readFloatLE();
  const steps = new Int8Array(bytes.buffer, bytes.byteOffset + 4, input.length);
  for (let axis = 0; axis < input.length; axis++) input[axis] = scale * (steps[axis] as number);
}

/**
 * The words that describe a node in an image. `numbers` has each slot's number in the image, or 0 if the slot is not a
 * node.
 */
function encodeNode(core: Core, node: number, numbers: Uint32Array): number[] {
  const numberOf = (slot: number): number => numbers[slot] as number;
  const words = [listIds(core, node).length, numberOf(core.nextInRing(node)), core.levelOf(node)];
  for (let level = 0; level <= core.levelOf(node); level++) {
    const links = listLinks(core, node, level).map(numberOf).filter(Boolean);
    words.push(links.length, ...links);
  }
  return words;
}

/** Removed vectors are left out, and the nodes are numbered again without gaps. */
export function serialize(graph: Graph): Uint8Array {
  const core = graph.on(PUBLISHED);
  const nodes = listNodes(core);
  const numbers = new Uint32Array(core.lastSlot() + 1);
  for (const [index, node] of nodes.entries()) numbers[node] = index + 1;
  const words = nodes.reduce((sum, node) => sum + encodeNode(core, node, numbers).length, 0);
  const entry = numbers[core.entryNode()] as number;
  const image = blankImage(graph.settings, { nodes: nodes.length, ids: core.size(), words, entry });

  let idCount = 0;
  let wordCount = 0;
  for (const [index, node] of nodes.entries()) {
    for (const id of listIds(core, node)) image.ids.setFloat64(8 * idCount++, id, true);
    for (const word of encodeNode(core, node, numbers)) image.words.setUint32(4 * wordCount++, word, true);
    saveVector(graph, core, node, vectorBytesAt(image, index));
  }
  return seal(image);
}

/** Reads an image's ids and words in order. A crafted image can have a correct checksum, so every word is checked. */
class ImageReader {
  readonly #image: Image;
  #idsRead = 0;
  #wordsRead = 0;

  constructor(image: Image) {
    this.#image = image;
  }

  word(min: number, max: number): number {
    if (this.#wordsRead < this.#image.counts.words) {
      const word = this.#image.words.getUint32(4 * this.#wordsRead++, true);
      if (word >= min && word <= max) return word;
    }
    throw corruptError("a count or a link is out of range");
  }

  /** Returns the index of the next node's first id, and how many ids that node has. */
  ids(): { firstId: number; idCount: number } {
    const firstId = this.#idsRead;
    const idCount = this.word(1, this.#image.counts.ids - firstId);
    this.#idsRead += idCount;
    return { firstId, idCount };
  }

  finish(): void {
    if (this.#idsRead !== this.#image.counts.ids || this.#wordsRead !== this.#image.counts.words)
      throw corruptError("its counts disagree");
  }
}

interface Visitor {
  node?(node: number, level: number, firstId: number, idCount: number, nextInRing: number): void;
  link?(node: number, level: number, to: number): void;
}

function visitImage(image: Image, visitor: Visitor): void {
  const { nodes } = image.counts;
  const reader = new ImageReader(image);
  for (let node = 1; node <= nodes; node++) {
    const { firstId, idCount } = reader.ids();
    const next = reader.word(1, nodes);
    const topLevel = reader.word(0, MAX_LEVEL);
    visitor.node?.(node, topLevel, firstId, idCount, next);
    for (let level = 0; level <= topLevel; level++) {
      const linkCount = reader.word(0, level === 0 ? 2 * image.settings.m : image.settings.m);
      for (let index = 0; index < linkCount; index++) {
        const to = reader.word(1, nodes);
        visitor.link?.(node, level, to);
      }
    }
  }
  reader.finish();
}

/** Whether following the ring of nodes from the entry meets every node once. */
export function isRingComplete(core: Core, nodes: number): boolean {
  const entry = core.entryNode();
  let node = entry;
  for (let step = 1; step <= nodes; step++) {
    node = core.nextInRing(node);
    if (node === entry) return step === nodes;
  }
  return nodes === 0;
}

/** Fills the draft of an empty graph. */
export function restore(graph: Graph, image: Image): void {
  const { nodes, ids, entry } = image.counts;
  graph.checkCapacity(ids);
  if (entry > nodes || (entry === 0) !== (nodes === 0)) throw corruptError("it has no entry node");
  const core = graph.on(DRAFT);
  const readNewId = (index: number): number => {
    const id = image.ids.getFloat64(8 * index, true);
    if (!Number.isSafeInteger(id) || id < 0 || core.has(id))
      throw corruptError(`the id ${id} is repeated or out of range`);
    return id;
  };

  // The first pass creates the nodes, so that the second can link to any of them.
  visitImage(image, {
    node(node, level, firstId) {
      loadVector(graph, vectorBytesAt(image, node - 1));
      if (!(core.peakOfInput() <= MAX_VALUE)) throw corruptError("a vector has a value that is out of range");
      core.restoreNode(readNewId(firstId), level);
    },
  });
  visitImage(image, {
    node(node, _level, firstId, idCount, nextInRing) {
      for (let duplicate = 1; duplicate < idCount; duplicate++)
        core.restoreDuplicate(readNewId(firstId + duplicate), node);
      core.restoreRing(node, nextInRing);
    },
    link(node, level, to) {
      if (to === node || core.levelOf(to) < level) throw corruptError("a link leads nowhere");
      core.restoreLink(node, level, to);
    },
  });
  core.restoreEntry(entry);
  if (!isRingComplete(core, nodes)) throw corruptError("not every node can be reached");
}
