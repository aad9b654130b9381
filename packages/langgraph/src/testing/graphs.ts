import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { NoclobberStore } from "@noclobber/langgraph";
import { openMemory } from "@noclobber/memory";
import { newStoreName, placeOf } from "@noclobber-tooling/testing/stores";
import { onTestFinished } from "vitest";

export const State = Annotation.Root({
  log: Annotation({ reducer: (log, more) => log.concat(more), default: () => [] }),
});

export async function openStore(memoryOptions, storeOptions) {
  const memory = await openMemory(placeOf(newStoreName()), memoryOptions);
  onTestFinished(() => memory.close());
  return new NoclobberStore(memory, storeOptions);
}

/** A graph whose nodes all start at once. */
export function fanOut(nodes, compileOptions) {
  const graph = new StateGraph(State);
  for (const [name, node] of Object.entries(nodes)) graph.addNode(name, node).addEdge(START, name).addEdge(name, END);
  return graph.compile(compileOptions);
}
