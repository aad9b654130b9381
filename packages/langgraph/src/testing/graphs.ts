import { execFile } from "node:child_process";
import { join } from "node:path";
import { Annotation, END, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { NoclobberStore } from "@noclobber/langgraph";
import { openMemory } from "@noclobber/memory";
import { newStoreName, SHARED_SERVER_OPTIONS, toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { onTestFinished } from "vitest";

export const State = Annotation.Root({
  log: Annotation({ reducer: (log, more) => log.concat(more), default: () => [] }),
});

export async function openStore(memoryOptions, storeOptions) {
  const memory = await openMemory(toMemoryTarget(newStoreName()), { ...SHARED_SERVER_OPTIONS, ...memoryOptions });
  onTestFinished(() => memory.close());
  return new NoclobberStore(memory, storeOptions);
}

/** A graph whose nodes all start at once. */
export function fanOut(nodes, compileOptions) {
  const graph = new StateGraph(State);
  for (const [name, node] of Object.entries(nodes)) graph.addNode(name, node).addEdge(START, name).addEdge(name, END);
  return graph.compile(compileOptions);
}

export const THREAD = { configurable: { thread_id: "one" } };

/** A checkpointer that loses the notes on what was read before a pause. */
export class ForgetfulSaver extends MemorySaver {
  override async putWrites(config, writes, ...rest) {
    if (writes[0][0] !== "__noclobber__") await super.putWrites(config, writes, ...rest);
  }
}

/** Runs a program of this folder in a process of its own, and gives what it printed as JSON, or the signal that killed it. */
export function runProgram(name, settings) {
  const program = join(import.meta.dirname, name);
  const env = { PATH: process.env.PATH, LANGSMITH_TRACING: "false" };
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [program, JSON.stringify(settings)], { env }, (error, output) => {
      if (error?.signal) resolve(error.signal);
      else if (error) reject(error);
      else resolve(JSON.parse(output));
    });
  });
}
