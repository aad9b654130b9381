// The guard's log of one project, as the page shows it.
import { relative } from "node:path";
import { isNoclobberError } from "@noclobber/errors";
import {
  type Agent,
  CLIENT_NAMES,
  CLIENT_SETUPS,
  defaultStoreFolder,
  describeAgent,
  findProjectRoot,
  installedHooks,
  type LogEntry,
  type LogEvent,
  LogFollower,
} from "@noclobber/guard/internal";
import type { AgentName, TimelineEvent } from "@noclobber-apps/console/api";
import { assignIds, type LoggedEvent } from "./logged.js";

interface ProcessContext {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

/** An agent that uses the guard and the memory as libraries, under one name, gets one lane in the timeline. */
function toAgentName(agent: Agent | null): AgentName {
  if (agent === null) return null;
  return agent.client === "library" ? agent.session : describeAgent(agent);
}

export class GuardSource {
  readonly project: string;
  readonly #context: ProcessContext;
  readonly #log: LogFollower;
  /** The follower returns the same array until its log changes, so the events are converted only then. */
  #cache: { source: readonly LogEvent[]; events: readonly LoggedEvent<LogEvent>[] } = { source: [], events: [] };

  constructor(context: ProcessContext) {
    this.project = findProjectRoot(context.cwd);
    this.#context = context;
    this.#log = new LogFollower(defaultStoreFolder(context.env), this.project);
  }

  /** The log's events, newest first. */
  events(): readonly LoggedEvent<LogEvent>[] {
    const source = this.#log.events();
    if (source !== this.#cache.source)
      this.#cache = { source, events: assignIds("file", source, (record) => this.#toTimelineEvent(record)) };
    return this.#cache.events;
  }

  /** Loads the lines that an event added and removed. */
  entry(record: LogEvent): LogEntry {
    return this.#log.entry(record);
  }

  /** Whether any client has the hook installed for this project, and why a hook cannot work. */
  hooks(): { isInstalled: boolean; problems: string[] } {
    const problems: string[] = [];
    let isInstalled = false;
    for (const client of CLIENT_NAMES) {
      try {
        for (const { problem } of installedHooks(client, this.#context)) {
          isInstalled = true;
          if (problem !== undefined) problems.push(`${CLIENT_SETUPS[client].title}: ${problem}`);
        }
      } catch (error) {
        if (!isNoclobberError(error)) throw error;
        problems.push(error.message);
      }
    }
    return { isInstalled, problems };
  }

  #toTimelineEvent(record: LogEvent): Omit<TimelineEvent, "id"> {
    const { kind, at, agent, path } = record;
    return {
      kind,
      at,
      agent: toAgentName(agent),
      subjects: [relative(this.project, path)],
      subject_count: 1,
      others: "authors" in record ? record.authors.map(toAgentName) : [],
    };
  }
}
