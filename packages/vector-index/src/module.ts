// Compiles the graph's WASM, once. This is apart from `wasm.ts`, which goes into the planners' script, and so cannot
// import the inlined module that holds that script.
import { GRAPH_WASM } from "./inlined.js";

let compiled: Promise<WebAssembly.Module> | undefined;

export function graphModule(): Promise<WebAssembly.Module> {
  compiled ??= WebAssembly.compile(Buffer.from(GRAPH_WASM, "base64"));
  return compiled;
}
