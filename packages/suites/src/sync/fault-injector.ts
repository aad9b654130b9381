// Puts delays, users' edits and faults between a client's calls. Only promises lie between them, so the seed decides all.
import type { Step } from "@noclobber/stress";
import type { Report } from "@noclobber/sync";
import { NoclobberError, type Side } from "@noclobber/sync/internal";
import { type Client, overrideSide, runOnePass } from "./clients.js";
import type { RandomBelow } from "./edits.js";
import { type Coverage, countEvent } from "./run-seeds.js";

const CALLS = ["markers", "list", "write", "remove", "move", "makeFolder", "removeFolder"] as const;
const MAX_DELAY_MICROTASKS = 40;
/** One call in this many meets each kind of trouble. */
const CALLS_PER_FAULT = 12;
const INJECTED_MESSAGE = "An injected fault.";

export interface InjectorOptions {
  readonly randomBelow: RandomBelow;
  readonly steps: Step[];
  readonly coverage: Coverage;
  readonly hasFaults: boolean;
  /** Makes some user's edit. */
  edit(): void;
}

export class FaultInjector {
  isStopped = false;
  readonly #options: InjectorOptions;

  constructor(options: InjectorOptions) {
    this.#options = options;
  }

  wrap(client: Client, name: string): Client {
    const { local, remote } = client.sides;
    return { ...client, sides: { local: this.#unreliable(local, name), remote: this.#unreliable(remote, name) } };
  }

  /** Runs a pass of each client at once. Returns the reports of those that no fault stopped. */
  async runPasses(clients: readonly Client[]): Promise<Report[]> {
    const tolerate = (error: Error): Promise<Report[]> | Report[] =>
      error.message === INJECTED_MESSAGE ? [] : Promise.reject(error);
    const reports = await Promise.all(clients.map((client) => runOnePass(client).then((report) => [report], tolerate)));
    return reports.flat();
  }

  #unreliable(side: Side, client: string): Side {
    const { randomBelow, steps, coverage, hasFaults, edit } = this.#options;
    const intercept =
      (call: (typeof CALLS)[number]) =>
      async (...args: unknown[]) => {
        const real = (): unknown => Reflect.apply(side[call], side, args);
        if (this.isStopped) return real();
        for (let delay = randomBelow(MAX_DELAY_MICROTASKS); delay > 0; delay--) await null;
        if (randomBelow(CALLS_PER_FAULT) === 0) {
          countEvent(coverage, "edits during a pass");
          edit();
        }
        // A fault before the call means that it never ran, and one after it that its reply was lost.
        const fault = hasFaults ? ((["before", "after"] as const)[randomBelow(CALLS_PER_FAULT)] ?? null) : null;
        const subject = args
          .slice(0, call === "move" ? 2 : 1)
          .map((arg) => (typeof arg === "string" ? arg : (arg as { name: string }).name));
        const point = `${side.location}: ${call} ${call === "list" ? "" : subject.join(" to ")}`;
        if (call !== "markers") steps.push({ task: client, point, fault });
        const value = fault === "before" ? null : await real();
        if (fault === null) return value;
        countEvent(coverage, fault === "before" ? "failed calls" : "lost replies");
        // Sync retries a call after `remote_unreachable`, and not after `io_error`.
        throw new NoclobberError(randomBelow(2) === 0 ? "remote_unreachable" : "io_error", INJECTED_MESSAGE);
      };
    return overrideSide(side, Object.fromEntries(CALLS.map((call) => [call, intercept(call)])));
  }
}
