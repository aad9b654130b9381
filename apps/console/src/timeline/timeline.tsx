// The timeline view: the lanes, and under them the same events as a list.
import type { VNode } from "preact";
import type { Timeline, TimelineEvent } from "../api.js";
import { formatShortTime, formatSubjects, KIND_LABELS } from "../format.js";
import { Loaded, Problems } from "../notice.js";
import { useLiveQuery } from "../queries.js";
import { currentHashWith, navigate, type Route } from "../route.js";
import { Row, Split } from "../split.js";
import { Agent } from "../text.js";
import { EventDetailsView } from "./details.js";
import { Lanes } from "./lanes.js";
import { Mark } from "./mark.js";

function Toolbar({ route, timeline }: { route: Route; timeline: Timeline | undefined }): VNode {
  const { agent, only, from } = route;
  const hasCommits = timeline?.events.some(({ kind, agent: actor }) => kind === "commit" && actor === agent);
  return (
    <div class="toolbar">
      <h2>{agent === undefined ? "All agents" : <Agent name={agent} />}</h2>
      {agent !== undefined && <a href={currentHashWith({ agent: undefined, from: undefined })}>Show all agents</a>}
      {hasCommits && (
        <a class="button" href={currentHashWith({ undo_agent: agent })}>
          Undo this agent…
        </a>
      )}
      <label class="pushed-right">
        <input
          type="checkbox"
          checked={only !== undefined}
          onChange={(event) =>
            navigate(currentHashWith({ only: event.currentTarget.checked ? "clashes" : "", from: undefined }))
          }
        />
        Only conflicts, merges, refusals and losses
      </label>
      {from !== undefined && <strong class="paused">Paused: newer events are not shown.</strong>}
      <a class="button" href={currentHashWith({ from: from === undefined ? timeline?.cursor : undefined })}>
        {from === undefined ? "Pause" : "Follow the newest"}
      </a>
    </div>
  );
}

function EventList({ timeline, selected }: { timeline: Timeline; selected: string | undefined }): VNode {
  const { events, older } = timeline;
  const tabStop: TimelineEvent | undefined = events.find(({ id }) => id === selected) ?? events[0];
  if (events.length === 0)
    return <p class="empty">There are no events to show. New ones appear here as they happen.</p>;
  return (
    <>
      <ol class="rows events" aria-label="Events, newest first">
        {events.map((event) => (
          <Row
            key={event.id}
            href={currentHashWith({ event: event.id })}
            isSelected={event.id === selected}
            isTabStop={event === tabStop}
          >
            <time class="muted">{formatShortTime(event.at)}</time>
            <span class="kind">
              <Mark kind={event.kind} isUndone={event.undone_by !== undefined} />{" "}
              {event.undone_by === undefined ? KIND_LABELS[event.kind] : "Undone"}
            </span>
            <Agent name={event.agent} />
            <bdi dir="ltr" class={event.undone_by === undefined ? "key" : "key struck"}>
              {formatSubjects(event)}
            </bdi>
          </Row>
        ))}
      </ol>
      {older !== null && (
        <a class="more" href={currentHashWith({ from: older, event: undefined })}>
          Older events
        </a>
      )}
    </>
  );
}

export function TimelineView({ route }: { route: Route }): VNode {
  const { agent, from, only, event } = route;
  const live = useLiveQuery("timeline", { agent, from, only_clashes: only !== undefined });
  const timeline = live.answer;
  return (
    <>
      <Toolbar route={route} timeline={timeline} />
      <Problems messages={timeline?.problems ?? []} />
      {timeline !== undefined && timeline.events.length > 0 && <Lanes events={timeline.events} selected={event} />}
      <Split
        list={<Loaded from={live}>{(answer) => <EventList timeline={answer} selected={event} />}</Loaded>}
        details={event === undefined ? null : <EventDetailsView key={event} id={event} />}
        placeholder="Select an event to see what changed, and to undo it."
        listHref={currentHashWith({ event: undefined })}
      />
    </>
  );
}
