// What the spans leave uncertain. Each kind becomes one warning, with a count and its first case.
import { pluralize, quote, truncate } from "@noclobber/text";
import type { AgentCall } from "./tree.js";

/** This is deeper than any real path. It keeps the comparison of a huge key quick. */
const MAX_COMPARED_FOLDERS = 32;

const MESSAGES = {
  blind_write: (total: number, first: string) =>
    `${pluralize(total, "write")} replaced another agent's write without a read of it (first: ${first}). Unless that was meant, it is a lost write, or a tool that reads is missing from --read.`,
  overlap: (total: number, first: string) =>
    `${pluralize(total, "write")} could not be judged for certain, because calls on the key overlap in time (first: ${first}). Spans do not show which took effect first.`,
  failed: (total: number, first: string) =>
    `${pluralize(total, "failed or unfinished write")} (first: ${first}) counted as not made. A write that landed all the same may hide an anomaly.`,
  skew: (total: number, first: string) =>
    `${pluralize(total, "read")} could not be checked for write skew (first: ${first}). Another agent changed the key afterwards, and the reader went on writing other keys.`,
  missing_parent: (total: number, first: string) =>
    `${pluralize(total, "call")} came under a span that is not in the input (first: ${first}). Calls under the same missing span count as one agent's. Export the whole trace.`,
  no_agent: (total: number, first: string) =>
    `${pluralize(total, "write")} followed another in a trace that has no agent span, with no read between them (first: ${first}). The trace counts as one agent, which hides a loss if it holds several. Give each agent a span.`,
};

export const NO_READ_THEN_WRITE_WARNING =
  "No agent wrote a key that it had read, so a lost update could hardly show. Check that --read and --write name the arguments that hold the same key.";

export class Caveats {
  readonly #tallies = new Map<keyof typeof MESSAGES, { total: number; first: string }>();

  add(kind: keyof typeof MESSAGES, { agent, spanId, tool }: AgentCall, key: string): void {
    const tally = this.#tallies.get(kind);
    if (tally !== undefined) {
      tally.total++;
      return;
    }
    const first = `${truncate(tool)} on ${quote(key)} by ${truncate(agent.name)}, span ${truncate(spanId)}`;
    this.#tallies.set(kind, { total: 1, first });
  }

  get warnings(): string[] {
    return Array.from(this.#tallies, ([kind, { total, first }]) => MESSAGES[kind](total, first));
  }
}

/** A warning if two keys look like spellings of one path, since keys are compared exactly. */
export function spellingWarning(keys: Iterable<string>): string | undefined {
  const spellings = new Map<string, string>();
  const warn = (a: string, b: string): string =>
    `${quote(a)} and ${quote(b)} count as different keys. If they name the same thing, a lost write may be hidden.`;
  for (const key of keys) {
    const path = key.replaceAll("\\", "/").replace(/^(?:\.\/)+/, "");
    const other = spellings.get(path);
    if (other !== undefined) return warn(other, key);
    spellings.set(path, key);
  }
  for (const [path, key] of spellings) {
    if (!/^(?:[a-z]:)?\//i.test(path)) continue;
    const folders = path.split("/").slice(-MAX_COMPARED_FOLDERS);
    for (let depth = 1; depth < folders.length; depth++) {
      const relative = spellings.get(folders.slice(depth).join("/"));
      if (relative !== undefined) return warn(relative, key);
    }
  }
  return undefined;
}
