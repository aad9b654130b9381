// The watched build of the graph, which reports its loads and stores to the race detector.
import { readFile } from "node:fs/promises";
import { type Core, type Instantiate, instantiate } from "./wasm.js";

/** What reports call each kind of array, in the order of `Part` in `assembly/layout.ts`. */
const PARTS = [
  "root",
  "writer's state",
  "chunk table",
  "batch",
  "code",
  "vector",
  "record",
  "links",
  "query",
  "visited set",
  "trail",
  "new neighbours",
  "pool",
  "hits",
];

/** Is told of each 64-byte line that a call into the graph reads or writes. `site` names the call and the array. */
export type OnAccess = (line: number, isWrite: boolean, site: string) => void;

export async function watchedModule(): Promise<WebAssembly.Module> {
  return WebAssembly.compile(await readFile(new URL("./graph-watched.wasm", import.meta.url)));
}

/** Instantiates the watched build, so that it reports to `onAccess`. An access outside its own array throws. */
export function watching(onAccess: OnAccess): Instantiate {
  return (module, memory, host) => {
    let sites: readonly string[] = [];
    const core = instantiate(module, memory, {
      ...host,
      reportAccess: (part, line, isWrite) => onAccess(line, isWrite === 1, sites[part] as string),
      reportOutOfBounds: (part, offset, bytes) => {
        throw new RangeError(`${sites[part]} reached offset ${offset >>> 0} of ${bytes >>> 0}.`);
      },
    });
    const wrapped = Object.entries(core).map(([name, member]) => {
      if (typeof member !== "function") return [name, member];
      const callSites = PARTS.map((part) => `${name}: ${part}`);
      const call = (...args: unknown[]): unknown => {
        sites = callSites;
        core.beginWatchedCall();
        return member(...args);
      };
      return [name, call];
    });
    return Object.fromEntries(wrapped) as Core;
  };
}
