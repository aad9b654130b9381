import { access } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { NoclobberError } from "@noclobber/errors";
import { type ExploreOptions, explore, type Mode, type Scenario, type Suite } from "@noclobber/stress";
import { suites } from "@noclobber/suites";
import { fileError } from "../errors.js";
import type { StressFlags } from "./flags.js";
import type { Job } from "./job.js";

/** What a scenario file may export. */
interface ScenarioModule extends Pick<Mode, "expected" | "caughtBy"> {
  default?: Scenario | Suite;
  scenario?: Scenario;
  options?: ExploreOptions;
}

/** The suites to run. */
export interface Selection {
  readonly suites: readonly Suite[];
  readonly isLoneScenario: boolean;
  /** The file's own limit on a step, if it sets one. */
  readonly timeout: number | undefined;
}

function suiteOfScenario(
  name: string,
  scenario: Scenario,
  { options, expected = "passed", caughtBy = "assertion" }: ScenarioModule,
  { strategy }: StressFlags,
): Suite {
  const run: Mode["run"] = ({ seeds, ...trial }) => {
    const given = Object.entries({ ...trial, strategy, maxRuns: seeds }).filter(([, value]) => value !== undefined);
    return explore(scenario, { ...options, ...Object.fromEntries(given) });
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
    return { suites: [suiteOfScenario(basename(file), exported, module, flags)], isLoneScenario: true, timeout };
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

export async function select({ suite, flags }: Job): Promise<Selection> {
  const all =
    flags.file === undefined
      ? { suites, isLoneScenario: false, timeout: undefined }
      : await loadFile(flags.file, flags);
  const chosen = all.suites.filter(({ name }) => suite === undefined || name === suite);
  if (chosen.length > 0) return { ...all, suites: chosen };
  const names = all.suites.map(({ name }) => name).join(", ");
  throw new NoclobberError(
    "unknown_suite",
    `There is no suite ${JSON.stringify(suite)}. Choose from: ${names}. To run a file of your own, use --file.`,
  );
}
