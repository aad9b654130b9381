import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Status } from "./api.js";
import { escapeInvisible } from "./format.js";
import { type Connection, useLiveQuery } from "./queries.js";
import { hashForView, navigate, type Route, VIEWS, type View } from "./route.js";
import { Text } from "./text.js";

const TITLES: Readonly<Record<View, string>> = {
  timeline: "Timeline",
  "hot-spots": "Hot spots",
  keys: "Keys",
  effects: "Effects",
};
/** A longer menu is of no use. Any scope can be named with `--scope`. */
const MAX_SCOPES_LISTED = 1000;

function ParkedCount(): VNode | null {
  const { answer } = useLiveQuery("effects", {}, { followsCommits: false });
  if (answer === undefined || answer.effects.length === 0) return null;
  return <span class="count">{`${answer.effects.length}${answer.has_more ? "+" : ""}`}</span>;
}

function ScopeMenu({ route, fixedScope }: { route: Route; fixedScope: string | null }): VNode | null {
  const { answer } = useLiveQuery("scopes", {}, { followsCommits: false });
  const listed = answer?.scopes.slice(0, MAX_SCOPES_LISTED) ?? [];
  const scopes = route.scope === undefined || listed.includes(route.scope) ? listed : [route.scope, ...listed];
  if (scopes.length === 0 && fixedScope === null) return null;
  return (
    <label>
      Scope
      <select
        value={route.scope ?? ""}
        onChange={(event) => navigate(hashForView({ view: route.view, scope: event.currentTarget.value }))}
      >
        <option value="">{fixedScope === null ? "(default)" : escapeInvisible(fixedScope)}</option>
        {scopes.map((scope) => (
          <option key={scope} value={scope}>
            {escapeInvisible(fixedScope === null ? scope : `${fixedScope} › ${scope}`)}
          </option>
        ))}
      </select>
    </label>
  );
}

function SourceNames({ status }: { status: Status }): VNode {
  return (
    <dl class="places">
      <dt>Memory</dt>
      <dd title={escapeInvisible(status.memory.store)}>
        <Text>{status.memory.store}</Text>
      </dd>
      <dt>Project</dt>
      <dd title={escapeInvisible(status.guard.project)}>
        <Text>{status.guard.project}</Text>
      </dd>
    </dl>
  );
}

/** The connection's badge. `style` is its CSS class. */
function describeConnection({ status, problem }: Connection): { style: string; label: string } {
  if (problem !== null) return { style: "lost", label: "Not live" };
  if (status === undefined) return { style: "waiting", label: "Connecting" };
  if (status.memory.state === "failed") return { style: "lost", label: "Memory not live" };
  return { style: "live", label: "Live" };
}

export function Header({ route, connection }: { route: Route; connection: Connection }): VNode {
  const { status } = connection;
  const { style, label } = describeConnection(connection);
  useEffect(() => {
    document.title = `${style === "lost" ? `${label}: ` : ""}${TITLES[route.view]} · noclobber`;
  }, [route.view, style, label]);
  return (
    <header class="top">
      <h1>noclobber</h1>
      <nav aria-label="Views">
        {VIEWS.map((view) => (
          <a key={view} href={hashForView({ view })} aria-current={view === route.view ? "page" : undefined}>
            {TITLES[view]}
            {view === "effects" && status?.memory.state === "ready" && <ParkedCount />}
          </a>
        ))}
      </nav>
      {status && <SourceNames status={status} />}
      <ScopeMenu route={route} fixedScope={status?.fixed_scope ?? null} />
      <span class={`connection ${style}`} role="status">
        {label}
      </span>
    </header>
  );
}
