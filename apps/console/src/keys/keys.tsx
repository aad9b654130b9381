// The view in which keys are listed and searched.
import type { VNode } from "preact";
import type { AnswerOf } from "../api.js";
import { formatShortTime } from "../format.js";
import { Loaded } from "../notice.js";
import { useLiveQuery } from "../queries.js";
import { currentHashWith, navigate, type Route } from "../route.js";
import { Row, Split } from "../split.js";
import { Agent, Text } from "../text.js";
import { KeyDetailsView } from "./details.js";

function Filters({ route }: { route: Route }): VNode {
  const filter = (changes: Partial<Route>): void =>
    navigate(currentHashWith({ ...changes, after: undefined }), "replace");
  return (
    <search class="toolbar">
      <label class="grows">
        Search
        <input
          type="search"
          value={route.query ?? ""}
          placeholder="text in a key or a value"
          onInput={(event) => filter({ query: event.currentTarget.value })}
        />
      </label>
      <label>
        Match
        <select value={route.mode ?? ""} onChange={(event) => filter({ mode: event.currentTarget.value })}>
          <option value="">the text as typed</option>
          <option value="words">all its words</option>
        </select>
      </label>
      <label class="grows">
        Key starts with
        <input
          type="search"
          value={route.prefix ?? ""}
          onInput={(event) => filter({ prefix: event.currentTarget.value })}
        />
      </label>
    </search>
  );
}

function KeyRows({ rows, selected }: { rows: AnswerOf<"keys">["rows"]; selected: string | undefined }): VNode {
  const tabStop = rows.find(({ key }) => key === selected) ?? rows[0];
  if (rows.length === 0) return <p class="empty">No key was found.</p>;
  return (
    <ol class="rows keys" aria-label="Keys">
      {rows.map((row) => (
        <Row
          key={row.key}
          href={currentHashWith({ key: row.key, before: undefined })}
          isSelected={row.key === selected}
          isTabStop={row === tabStop}
        >
          <span class="key">
            <Text>{row.key}</Text>
          </span>
          <span class="muted">
            <Agent name={row.agent} />
          </span>
          <span class="muted">
            <Text>{row.excerpt}</Text>
          </span>
          <time class="muted">{formatShortTime(row.at)}</time>
        </Row>
      ))}
    </ol>
  );
}

function KeyListing({ route: { prefix, after, key } }: { route: Route }): VNode {
  return (
    <Loaded from={useLiveQuery("keys", { prefix, after })}>
      {({ rows, has_more }) => (
        <>
          {after !== undefined && (
            <a class="more" href={currentHashWith({ after: undefined })}>
              Back to the first keys
            </a>
          )}
          <KeyRows rows={rows} selected={key} />
          {has_more && (
            <a class="more" href={currentHashWith({ after: rows.at(-1)?.key })}>
              Next keys
            </a>
          )}
        </>
      )}
    </Loaded>
  );
}

function SearchResults({ route: { prefix, mode, key }, query }: { route: Route; query: string }): VNode {
  return (
    <Loaded from={useLiveQuery("search", { query, prefix, mode: mode === "words" ? "text" : "substring" })}>
      {({ rows, has_more }) => (
        <>
          <KeyRows rows={rows} selected={key} />
          {has_more && (
            <p class="empty">There are more hits than these {rows.length}. Narrow the search to see them.</p>
          )}
        </>
      )}
    </Loaded>
  );
}

export function KeysView({ route }: { route: Route }): VNode {
  const { query, key, before } = route;
  return (
    <>
      <Filters route={route} />
      <Split
        list={query?.trim() ? <SearchResults route={route} query={query} /> : <KeyListing route={route} />}
        details={key === undefined ? null : <KeyDetailsView key={key} name={key} before={before} />}
        placeholder="Select a key to see its value and its versions, and to restore one."
        listHref={currentHashWith({ key: undefined, before: undefined })}
      />
    </>
  );
}
