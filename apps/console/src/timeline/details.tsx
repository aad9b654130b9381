// The details of the event that is selected in the timeline.
import { pluralize } from "@noclobber/text";
import { Fragment, type VNode } from "preact";
import { useState } from "preact/hooks";
import type { CommitDetails, ConflictDetails, EventKind, FileDetails, TimelineEvent } from "../api.js";
import { ChangeCard, DifferenceLines } from "../difference.js";
import { formatDuration, formatFullTime, KIND_LABELS, RELATION_PHRASES } from "../format.js";
import { Loaded, Notice } from "../notice.js";
import { useLiveQuery } from "../queries.js";
import { currentHashWith } from "../route.js";
import { Agent, AgentLink, KeyLink, OpLink, Text } from "../text.js";
import { Mark } from "./mark.js";

/** The caption over the lines that a file's event shows. */
const LINE_CAPTIONS: Partial<Record<EventKind, string>> = {
  merge: "The work that the merge kept",
  refusal: "The work that was protected",
  loss: "The work that was lost",
};

function Heading({ event }: { event: TimelineEvent }): VNode {
  const { kind, agent, others, at, id } = event;
  const relation = RELATION_PHRASES[kind];
  return (
    <header class="heading">
      <h3>
        <Mark kind={kind} /> {KIND_LABELS[kind]} {id.startsWith("op") && id}
      </h3>
      <time class="muted">{formatFullTime(at)}</time>
      <p>
        {relation === undefined && "By "}
        <AgentLink name={agent} /> {relation}{" "}
        {others.map((other, index) => (
          <Fragment key={other}>
            {index > 0 && " and "}
            <AgentLink name={other} />
          </Fragment>
        ))}
        {relation !== undefined && others.length === 0 && "someone else"}
      </p>
    </header>
  );
}

function Commit({ event, version, changes }: CommitDetails): VNode {
  const { id, kind, agent, undone_by, subject_count } = event;
  return (
    <>
      {undone_by !== undefined && (
        <Notice>
          This was undone by <OpLink op={undone_by} />.
        </Notice>
      )}
      {undone_by === undefined && kind !== "purge" && (
        <p class="actions">
          <a class="button" href={currentHashWith({ undo_op: id })}>
            {kind === "undo" ? "Undo this undo…" : "Undo this commit…"}
          </a>
          {kind === "commit" && agent !== null && (
            <a class="button" href={currentHashWith({ undo_agent: agent })}>
              Undo all by this agent…
            </a>
          )}
        </p>
      )}
      {changes.map((change) => (
        <ChangeCard key={`${change.is_tool} ${change.key}`} change={change} version={version} />
      ))}
      {subject_count === 0 && <p class="muted">It changed no key.</p>}
      {subject_count > changes.length && (
        <p class="muted">It also changed {pluralize(subject_count - changes.length, "more key")}.</p>
      )}
    </>
  );
}

function Conflict({ event, keys, lost_to }: ConflictDetails): VNode {
  return (
    <>
      <p>
        The agent had not seen the latest values, so its attempt wrote nothing. It had run for{" "}
        {formatDuration(event.lost_ms ?? 0)}.
      </p>
      <h4>The keys that had changed</h4>
      <ul>
        {keys.map((key) => (
          <li key={key}>
            <KeyLink name={key} />
          </li>
        ))}
      </ul>
      <h4>The commits that changed them</h4>
      <ul>
        {lost_to.map(({ op, agent }) => (
          <li key={op}>
            <OpLink op={op} /> by <Agent name={agent} />
          </li>
        ))}
      </ul>
    </>
  );
}

function FileEvent({ details, showAll }: { details: FileDetails; showAll(): void }): VNode {
  const { event, difference, reason, restore_command } = details;
  return (
    <>
      {reason !== null && <p>{reason} Nothing was changed.</p>}
      {event.agent === null && <p>No agent's hook recorded this change. The time is when the guard noticed it.</p>}
      {restore_command !== null && (
        <Notice tone="warning">
          To put the lost work back, run <code>{restore_command}</code>
        </Notice>
      )}
      <section class="change-card">
        <header>
          <span class="key">
            <Text>{event.subjects[0] ?? ""}</Text>
          </span>
          <span class="muted">{LINE_CAPTIONS[event.kind]}</span>
        </header>
        <DifferenceLines difference={difference} showAll={showAll} />
      </section>
      {difference.lines.length === 0 && (
        <p class="muted">
          There are no lines to show: the file is binary or huge, only white space changed, or its copy has aged out.
        </p>
      )}
    </>
  );
}

export function EventDetailsView({ id }: { id: string }): VNode {
  const [isWhole, setIsWhole] = useState(false);
  const live = useLiveQuery("event", { id, whole: isWhole });
  return (
    <Loaded from={live}>
      {(details) => (
        <>
          <Heading event={details.event} />
          {details.source === "commit" && <Commit {...details} />}
          {details.source === "conflict" && <Conflict {...details} />}
          {details.source === "file" && <FileEvent details={details} showAll={() => setIsWhole(true)} />}
        </>
      )}
    </Loaded>
  );
}
