// Chooses the suites to run: noclobber's own, or what the user's file exports.
import { access } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { NoclobberError } from "@noclobber/errors";
import { type ExploreOptions, explore, type Mode, type Scenario, type Suite } from "@noclobber/stress";
import { suites } from "@noclobber/suites";
import { fileError } from "../errors.js";
import type { StressFlags } from "./flags.js";
import type { Job } from "./messages.js";

/** What a scenario file may export. */
interface ScenarioModule extends Pick<Mode, "expected" | "caughtBy"> {
  default?: Scenario | Suite;
  scenario?: Scenario;
  options?: ExploreOptions;
}

/** The suites to run. */
export interface Selection {
  readonly suites: readonly Suite[];
  /** Whether the file exports one scenario, which is run as a suite of one mode. */
  readonly isLoneScenario: boolean;
  /** The file's own limit on a step, in milliseconds, if it sets one. */
  readonly timeout: number | undefined;
}

function wrapInSuite(
  name: string,
  scenario: Scenario,
  { options, expected = "passed", caughtBy = "assertion" }: ScenarioModule,
  { strategy }: StressFlags,
): Suite {
  const run: Mode["run"] = ({ seeds, ...trial }) => {
    const overrides = Object.entries({ ...trial, strategy, maxRuns: seeds }).filter(([, value]) => value !== undefined);
    return explore(scenario, { ...options, ...Object.fromEntries(overrides) });
  };
  return {
    name,
    description: "A scenario",
    modes: { scenario: { description: "The default export", expected, caughtBy, run } },
  };
}

async function loadFile(file: string, flags: StressFlags): Promise<Selection> {
  await access(file).catch((error) => Promise.reject(fileError(error, "read", file)));
  const module: ScenarioModule = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    throw new NoclobberError("invalid_scenario", `${file} cannot be loaded: ${String(error)}`);
  });
  const exported = module.default ?? module.scenario;
  const timeout = module.options?.timeout;
  if (typeof exported === "function")
    return { suites: [wrapInSuite(basename(file), exported, module, flags)], isLoneScenario: true, timeout };
  if (typeof exported?.name !== "string" || typeof exported.modes !== "object") {
    throw new NoclobberError(
      "invalid_scenario",
      `${file} exports no scenario. Write: export default async (world) => { ... }`,
    );
  }
  if (flags.strategy !== undefined)
    throw new NoclobberError("bad_usage", "--strategy is for a lone scenario. A suite's modes choose their own.");
  return { suites: [exported], isLoneScenario: false, timeout };
}

export async function selectSuites({ suite, flags }: Job): Promise<Selection> {
  const available =
    flags.file === undefined
      ? { suites, isLoneScenario: false, timeout: undefined }
      : await loadFile(flags.file, flags);
  const chosen = available.suites.filter(({ name }) => suite === undefined || name === suite);
  if (chosen.length > 0) return { ...available, suites: chosen };
  const names = available.suites.map(({ name }) => name).join(", ");
  throw new NoclobberError(
    "unknown_suite",
    `There is no suite ${JSON.stringify(suite)}. Choose from: ${names}. To run a file of your own, use --file.`,
  );
}
