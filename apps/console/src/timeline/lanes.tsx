// A lane for each agent and a column for each event. Time runs to the right, in order but not to scale.
import { pluralize } from "@noclobber/text";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { AgentName, EventKind, TimelineEvent } from "../api.js";
import { agentLabel, formatShortTime, formatSubjects, KIND_LABELS } from "../format.js";
import { currentHashWith } from "../route.js";
import { Agent } from "../text.js";
import { Mark } from "./mark.js";

/** A time is written under every so many columns, counted from the newest. */
const COLUMNS_PER_TIME_LABEL = 10;

/** The agents are sorted by name, so that lanes do not change places as events come. */
function listAgents(events: readonly TimelineEvent[]): AgentName[] {
  const names = new Set(events.flatMap(({ agent, others }) => [agent, ...others]));
  return [...names].sort((left, right) => agentLabel(left).localeCompare(agentLabel(right), "en", { numeric: true }));
}

function LaneName({ agent, row }: { agent: AgentName; row: number }): VNode {
  return (
    <div class="lane-name" style={{ gridRow: row }} title={agentLabel(agent)}>
      {agent === null ? (
        <Agent name={agent} />
      ) : (
        <a href={currentHashWith({ agent, from: undefined, event: undefined })}>
          <Agent name={agent} />
        </a>
      )}
    </div>
  );
}

interface ColumnProps {
  readonly event: TimelineEvent;
  readonly column: number;
  readonly isSelected: boolean;
  rowOf(agent: AgentName): number;
}

/** An event's mark, with a line to the lane of each other agent that it concerns. It is no tab stop, since the list below has the same link. */
function Column({ event, column, isSelected, rowOf }: ColumnProps): VNode {
  const row = rowOf(event.agent);
  const label = `${KIND_LABELS[event.kind]} by ${agentLabel(event.agent)} at ${formatShortTime(event.at)}: ${formatSubjects(event)}`;
  return (
    <>
      {event.others.map(rowOf).map((otherRow) => (
        <span
          key={otherRow}
          class={`tie ${event.kind} ${otherRow < row ? "up" : "down"}`}
          style={{ gridColumn: column, gridRow: `${Math.min(row, otherRow)} / ${Math.max(row, otherRow) + 1}` }}
        />
      ))}
      <a
        class="lane-event"
        href={currentHashWith({ event: event.id })}
        style={{ gridColumn: column, gridRow: row }}
        title={label}
        aria-label={label}
        aria-current={isSelected}
        tabIndex={-1}
      >
        <Mark kind={event.kind} isUndone={event.undone_by !== undefined} />
      </a>
    </>
  );
}

function Legend({ events, laneCount }: { events: readonly TimelineEvent[]; laneCount: number }): VNode {
  const kinds = (Object.keys(KIND_LABELS) as EventKind[]).filter((kind) => events.some((event) => event.kind === kind));
  return (
    <p class="legend">
      {kinds.map((kind) => (
        <span key={kind}>
          <Mark kind={kind} /> {KIND_LABELS[kind]}
        </span>
      ))}
      {events.some(({ undone_by }) => undone_by !== undefined) && (
        <span>
          <Mark kind="commit" isUndone /> Undone
        </span>
      )}
      <span class="note">
        {pluralize(events.length, "event")} in {pluralize(laneCount, "lane")}. Time runs to the right, in order but not
        to scale.
      </span>
    </p>
  );
}

export function Lanes({ events, selected }: { events: readonly TimelineEvent[]; selected: string | undefined }): VNode {
  const agents = listAgents(events);
  const rowOf = (agent: AgentName): number => agents.indexOf(agent) + 1;
  // The first column holds the names.
  const columnOf = (index: number): number => events.length - index + 1;
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (selected === undefined) return;
    scroller.current?.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [selected]);
  return (
    <section class="panel lanes" aria-label="Lanes">
      <div class="lanes-scroller" ref={scroller}>
        <div class="lanes-grid" style={{ "--events": events.length }}>
          {agents.map((agent) => (
            <div key={agent} class="lane-line" style={{ gridRow: rowOf(agent) }} />
          ))}
          {events.map((event, index) => (
            <Column
              key={event.id}
              event={event}
              column={columnOf(index)}
              isSelected={event.id === selected}
              rowOf={rowOf}
            />
          ))}
          {events.map(
            ({ id, at }, index) =>
              index % COLUMNS_PER_TIME_LABEL === 0 && (
                <time key={id} class="lane-time" style={{ gridColumn: columnOf(index), gridRow: agents.length + 1 }}>
                  {formatShortTime(at)}
                </time>
              ),
          )}
          {agents.map((agent) => (
            <LaneName key={agent} agent={agent} row={rowOf(agent)} />
          ))}
        </div>
      </div>
      <Legend events={events} laneCount={agents.length} />
    </section>
  );
}
