// Checks a graph's structure, for tests and the stress suite.

import { listIds, listLinks, listNodes } from "./nodes.js";
import { isRingComplete } from "./serialization.js";
import type { Core } from "./wasm.js";

function findLinkFaults(core: Core, node: number, level: number, m: number): string[] {
  const links = listLinks(core, node, level);
  const leadsNowhere = (link: number): boolean => link < 1 || link > core.lastSlot() || core.levelOf(link) < level;
  const faults: string[] = [];
  if (links.length > (level === 0 ? 2 * m : m)) faults.push("too many links");
  if (links.includes(node)) faults.push("a link to itself");
  if (new Set(links).size < links.length) faults.push("a link twice");
  if (links.some(leadsNowhere)) faults.push("a link that leads nowhere");
  return faults.map((fault) => `Node ${node} has ${fault} at level ${level}.`);
}

/** Lists what is wrong with the side that the core is on. The list is empty for a sound graph. */
export function findGraphFaults(core: Core, m: number): string[] {
  const nodes = listNodes(core);
  const faults: string[] = [];
  const inLinks = new Uint32Array(core.lastSlot() + 1);
  const ids = new Set<number>();
  for (const node of nodes) {
    for (let level = 0; level <= core.levelOf(node); level++) faults.push(...findLinkFaults(core, node, level, m));
    for (const link of listLinks(core, node, 0)) inLinks[link] = (inLinks[link] ?? 0) + 1;
    for (const id of listIds(core, node)) {
      if (ids.has(id) || !core.has(id)) faults.push(`The id ${id} is repeated, or cannot be looked up.`);
      ids.add(id);
    }
  }
  for (const node of nodes) {
    if (inLinks[node] !== core.inLinksOf(node)) faults.push(`Node ${node} miscounts the links to it.`);
  }
  if (ids.size !== core.size()) faults.push(`The size is ${core.size()}, but there are ${ids.size} ids.`);
  if (nodes.length > 0 && !nodes.includes(core.entryNode())) faults.push("The entry is no node.");
  else if (!isRingComplete(core, nodes.length)) faults.push("The ring misses a node.");
  return faults;
}
