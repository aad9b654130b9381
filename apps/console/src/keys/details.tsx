// The selected key: its value, and each version as a difference from the one before.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { KeyDetails, KeyVersion } from "../api.js";
import { CommittedDifference } from "../difference.js";
import { escapeInvisible, formatFullTime, formatShortTime } from "../format.js";
import { Loaded } from "../notice.js";
import { useLiveQuery } from "../queries.js";
import { currentHashWith } from "../route.js";
import { AgentLink, OpLink, Text } from "../text.js";

function Value({ current, showAll }: { current: KeyDetails["current"]; showAll(): void }): VNode {
  if (current === null) return <p class="muted">The key has no value now.</p>;
  return (
    <>
      <pre class="value">{escapeInvisible(current.text, true)}</pre>
      {current.is_cut && (
        <p class="muted">
          This value is shortened.{" "}
          <button type="button" class="link" onClick={showAll}>
            Show all of it
          </button>
        </p>
      )}
      {current.expires_at !== null && <p class="muted">It expires on {formatFullTime(current.expires_at)}.</p>}
    </>
  );
}

function Version({ entry, isCurrent }: { entry: KeyVersion; isCurrent: boolean }): VNode {
  const { event, version, change, has_value } = entry;
  return (
    <section class="change-card" aria-label={`Version ${version}`}>
      <header>
        <span>
          <OpLink op={event.id} /> {change.outcome} {event.kind === "undo" && "in an undo "}by{" "}
          <AgentLink name={event.agent} />{" "}
          <span class="muted">
            {formatShortTime(event.at)}
            {event.undone_by !== undefined && ", undone since"}
          </span>
        </span>
        {isCurrent && <span class="muted">current</span>}
        {!isCurrent && has_value && <a href={currentHashWith({ restore: String(version) })}>Restore this version…</a>}
      </header>
      <CommittedDifference change={change} version={version} />
    </section>
  );
}

export function KeyDetailsView({ name, before }: { name: string; before: string | undefined }): VNode {
  const [isWhole, setIsWhole] = useState(false);
  const live = useLiveQuery("key", {
    key: name,
    whole: isWhole,
    before: before === undefined ? undefined : Number(before),
  });
  return (
    <>
      <h3 class="key">
        <Text>{name}</Text>
      </h3>
      <Loaded from={live}>
        {({ current, versions, older }) => (
          <>
            <Value current={current} showAll={() => setIsWhole(true)} />
            <h4>Versions</h4>
            {before !== undefined && (
              <a class="more" href={currentHashWith({ before: undefined })}>
                Back to the newest versions
              </a>
            )}
            {versions.map((entry) => (
              <Version key={entry.version} entry={entry} isCurrent={entry.version === current?.version} />
            ))}
            {versions.length === 0 && <p class="muted">No version is in the history that the store keeps.</p>}
            {older !== null && (
              <a class="more" href={currentHashWith({ before: String(older) })}>
                Older versions
              </a>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
