// Answers a query: a walk on the codes, then exact distances for the nodes that may be among the nearest.
import { write } from "./access";
import { fieldOf, idOf, levelOf, rootField } from "./addresses";
import { inputAsStored } from "./compact";
import { errorMargin, exactDistance, setTarget } from "./distance";
import { Field, NONE, Part, Root } from "./layout";
import { entryAt, insertEntry, packEntry, unpackDistance, unpackNode } from "./pool";
import { beam, candidates, hits, input } from "./scratch";
import { findNodeByVector } from "./tables";
import { hashVector } from "./vectors";
import { addToBeam, beamNode, beamSize, startWalk, upperLevelReach, walkBaseLevel, walkLevel } from "./walk";

export function setTargetToInput(): void {
  setTarget(input);
}

/** Fills the beam with up to `ef` nodes near the input, and returns how many. */
export function walkToInput(k: u32, ef: u32): u32 {
  if (rootField(Root.Entry) === NONE) return 0;
  setTarget(input);
  startWalk(ef);
  for (let level = levelOf(rootField(Root.Entry)); level > 0; level--) walkLevel(level, upperLevelReach());
  // If the input equals a stored vector, that node joins the beam, so it is found wherever the walk has got to.
  const stored = inputAsStored();
  addToBeam(findNodeByVector(stored, hashVector(stored)));
  walkBaseLevel(k);
  return beamSize;
}

/** Puts the beam's nearest `k` in `candidates`, by exact distance, and returns how many there are. */
function rerank(k: u32): u32 {
  let count: u32 = 0;
  for (let index: u32 = 0; index < beamSize; index++) {
    const node = beamNode(index);
    const estimated = unpackDistance(entryAt(beam, index));
    if (count === k && estimated - errorMargin(node, estimated) > unpackDistance(entryAt(candidates, k - 1))) continue;
    insertEntry(candidates, count, packEntry(exactDistance(node), node));
    count = min(count + 1, k);
  }
  return count;
}

/** Writes the `k` ids nearest to the input to `hits`, and returns how many there are. */
export function search(k: u32, ef: u32): u32 {
  if (walkToInput(k, ef) === 0) return 0;
  const nodes = rerank(k);
  let count: u32 = 0;
  for (let index: u32 = 0; index < nodes && count < k; index++) {
    const entry = entryAt(candidates, index);
    let slot = unpackNode(entry);
    do {
      write<f64>(Part.Hits, hits, 16 * count, idOf(slot));
      write<f64>(Part.Hits, hits, 16 * count + 8, unpackDistance(entry));
      count++;
      slot = fieldOf(slot, Field.DuplicateRing);
    } while (slot !== unpackNode(entry) && count < k);
  }
  return count;
}
