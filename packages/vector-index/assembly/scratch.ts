// One thread's working memory. A search writes nowhere else.
import { isCompact, Part, roundUpToLines, sizeOfPart } from "./layout";

/** The vector that JavaScript passes in, or reads back. */
export let input: u32 = 0;
/** In a compact index: the input once it is rounded, and the decoded floats of a walk's target and of two nodes. */
export let roundedInput: u32 = 0;
export let decodedTarget: u32 = 0;
export let decodedFirst: u32 = 0;
export let decodedSecond: u32 = 0;
/** The target of a walk, quantized to 16-bit integers. */
export let query: u32 = 0;
/** The visited set, which has a bit for each slot, and the trail, which lists the slots whose bits are set. */
export let visited: u32 = 0;
export let trail: u32 = 0;
/** The unvisited neighbours that one step of a walk has found, and their codes' dot products with the query. */
export let newNeighbours: u32 = 0;
export let scores: u32 = 0;
/**
 * Two pools: the nearest nodes that a walk has found, and the nodes that are being ranked for a result or for links.
 */
export let beam: u32 = 0;
export let candidates: u32 = 0;
/** A search's result, as pairs of an id and a distance. */
export let hits: u32 = 0;

let end: u32 = 0;

function reserve(part: Part): u32 {
  const start = end;
  end += roundUpToLines(sizeOfPart(part));
  return start;
}

/** Lays the scratch out from `start`, and returns its size. */
export function placeScratch(start: u32): u32 {
  end = start;
  input = reserve(Part.Vector);
  if (isCompact) {
    roundedInput = reserve(Part.Vector);
    decodedTarget = reserve(Part.Vector);
    decodedFirst = reserve(Part.Vector);
    decodedSecond = reserve(Part.Vector);
  }
  query = reserve(Part.Query);
  newNeighbours = reserve(Part.NewNeighbours);
  scores = reserve(Part.NewNeighbours);
  beam = reserve(Part.Pool);
  candidates = reserve(Part.Pool);
  hits = reserve(Part.Hits);
  trail = reserve(Part.Trail);
  visited = reserve(Part.Visited);
  return end - start;
}
