import type { Mode, Suite } from "@noclobber/stress";
import { runScenario, type Scenario } from "./run.js";

const BASE = { shape: { count: 3000, dimensions: 128 }, preloaded: 50, k: 8, flaw: "none" } as const;

export const SINGLE: Scenario = { ...BASE, roles: { alone: 1 }, preloaded: 0, searches: 200, k: 16 };
const READERS: Scenario = { ...BASE, roles: { reader: 4 }, preloaded: 3000, searches: 20_000, flaw: "no boundary" };
const PUBLISHED: Scenario = { ...BASE, roles: { owner: 1, reader: 4 }, searches: 5000 };

function expectClean(scenario: Scenario): Omit<Mode, "description"> {
  return { expected: "clean", run: (trial) => runScenario(scenario, trial) };
}

/** The detector needs no luck, so a short run shows a race as surely as a long one. */
function expectRace(scenario: Scenario): Omit<Mode, "description"> {
  return { expected: "race", run: (trial) => runScenario({ ...scenario, searches: 500, isRacing: true }, trial) };
}

/** Proves that searches share nothing they write, and that the boundary orders them with every insert. */
export const vectorSuite: Suite = {
  name: "vector",
  description: "Threads search one vector index while it grows, with every load and store watched for races",
  modes: {
    single: {
      description: "One thread inserts, then searches. It tells faults of logic from races",
      ...expectClean(SINGLE),
    },
    readers: {
      description: "Four readers, with no writer and no boundary, get the answers that one thread gets",
      ...expectClean(READERS),
    },
    unsynchronized: {
      description: "The control: a writer and a reader on the bare graph",
      aliases: ["concurrent"],
      ...expectRace({ ...PUBLISHED, roles: { owner: 1, reader: 1 }, flaw: "no boundary" }),
    },
    published: {
      description: "An owner and four readers, through the boundary. Every insert lands",
      ...expectClean(PUBLISHED),
    },
  },
  mutants: {
    "shared-scratch": {
      mode: "readers",
      description: "All searches use one visited set and one beam",
      ...expectRace({ ...READERS, flaw: "no boundary, one scratch" }),
    },
    "early-release": {
      mode: "published",
      description: "A view lets go of the boundary before its search",
      ...expectRace({ ...PUBLISHED, flaw: "early release", isGated: true }),
    },
    "shared-owner": {
      mode: "published",
      description: "The owner takes the boundary shared",
      ...expectRace({ ...PUBLISHED, flaw: "owner takes it shared", isGated: true }),
    },
  },
};
