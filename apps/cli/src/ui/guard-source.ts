// The guard's log of one project, as the page shows it.
import { relative } from "node:path";
import { isNoclobberError } from "@noclobber/errors";
import {
  type Agent,
  CLIENT_NAMES,
  defaultStoreFolder,
  describeAgent,
  installedHooks,
  type LogEntry,
  type LogEvent,
  LogFollower,
  projectOf,
  SETUPS,
} from "@noclobber/guard/internal";
import type { AgentName, TimelineEvent } from "@noclobber-apps/console/api";
import { type Logged, numbered } from "./logged.js";

interface Place {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

/** An agent that uses both libraries under one name gets one lane. */
function nameOf(agent: Agent | null): AgentName {
  if (agent === null) return null;
  return agent.client === "library" ? agent.session : describeAgent(agent);
}

export class GuardSource {
  readonly project: string;
  readonly #place: Place;
  readonly #log: LogFollower;
  #known: { source: readonly LogEvent[]; events: readonly Logged<LogEvent>[] } = { source: [], events: [] };

  constructor(place: Place) {
    this.project = projectOf(place.cwd);
    this.#place = place;
    this.#log = new LogFollower(defaultStoreFolder(place.env), this.project);
  }

  /** Newest first. */
  events(): readonly Logged<LogEvent>[] {
    const source = this.#log.events();
    if (source !== this.#known.source)
      this.#known = { source, events: numbered("file", source, (record) => this.#eventOf(record)) };
    return this.#known.events;
  }

  /** An event with its lines. */
  entry(record: LogEvent): LogEntry {
    return this.#log.entry(record);
  }

  /** Whether any client has the hook installed for this project, and why a hook cannot work. */
  hooks(): { isInstalled: boolean; problems: string[] } {
    const problems: string[] = [];
    let isInstalled = false;
    for (const client of CLIENT_NAMES) {
      try {
        for (const { problem } of installedHooks(client, this.#place)) {
          isInstalled = true;
          if (problem !== undefined) problems.push(`${SETUPS[client].title}: ${problem}`);
        }
      } catch (error) {
        if (!isNoclobberError(error)) throw error;
        problems.push(error.message);
      }
    }
    return { isInstalled, problems };
  }

  #eventOf(record: LogEvent): Omit<TimelineEvent, "id"> {
    const { kind, at, agent, path } = record;
    return {
      kind,
      at,
      agent: nameOf(agent),
      subjects: [relative(this.project, path)],
      subject_count: 1,
      others: "authors" in record ? record.authors.map(nameOf) : [],
    };
  }
}
