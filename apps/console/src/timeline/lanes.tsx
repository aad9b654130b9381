// A lane for each agent and a column for each event. Time runs to the right, in order but not to scale.
import { pluralize } from "@noclobber/text";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { AgentName, EventKind, TimelineEvent } from "../api.js";
import { here } from "../route.js";
import { Agent } from "../text.js";
import { agentLabel, KIND_LABELS, shortTime, subjectsOf } from "../words.js";
import { Mark } from "./mark.js";

/** A time is written under every so many columns, counted from the newest. */
const COLUMNS_PER_TIME = 10;

/** By name, so that lanes do not change places as events come. */
function agentsIn(events: readonly TimelineEvent[]): AgentName[] {
  const names = new Set(events.flatMap(({ agent, others }) => [agent, ...others]));
  return [...names].sort((one, other) => agentLabel(one).localeCompare(agentLabel(other), "en", { numeric: true }));
}

function LaneName({ agent, row }: { agent: AgentName; row: number }): VNode {
  return (
    <div class="lane-name" style={{ gridRow: row }} title={agentLabel(agent)}>
      {agent === null ? (
        <Agent name={agent} />
      ) : (
        <a href={here({ agent, from: undefined, event: undefined })}>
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

/** An event's mark, with a line to the lane of each other agent that it concerns. The list has it for the keyboard. */
function Column({ event, column, isSelected, rowOf }: ColumnProps): VNode {
  const row = rowOf(event.agent);
  const label = `${KIND_LABELS[event.kind]} by ${agentLabel(event.agent)} at ${shortTime(event.at)}: ${subjectsOf(event)}`;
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
        href={here({ event: event.id })}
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
  const kinds = (Object.keys(KIND_LABELS) as EventKind[]).filter((kind) => events.some((one) => one.kind === kind));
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
  const agents = agentsIn(events);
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
              index % COLUMNS_PER_TIME === 0 && (
                <time key={id} class="lane-time" style={{ gridColumn: columnOf(index), gridRow: agents.length + 1 }}>
                  {shortTime(at)}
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
