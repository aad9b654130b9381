// The whole page: its header, its notices, the current view and the dialog.
import type { VNode } from "preact";
import type { Status } from "./api.js";
import { EffectsView } from "./effects.js";
import { formatClockTime } from "./format.js";
import { Header } from "./header.js";
import { HotSpotsView } from "./hot-spots.js";
import { KeysView } from "./keys/keys.js";
import { Notice } from "./notice.js";
import { PreviewDialog, parseReversal } from "./preview.js";
import { type Connection, ScopeContext, useConnection } from "./queries.js";
import { type Route, useRoute } from "./route.js";
import { SourceNotices } from "./source-notices.js";
import { Text } from "./text.js";
import { TimelineView } from "./timeline/timeline.js";

function CurrentView({ route, status }: { route: Route; status: Status }): VNode | null {
  if (route.view === "timeline") return <TimelineView route={route} />;
  if (route.view === "hot-spots") return <HotSpotsView route={route} />;
  if (status.memory.state !== "ready") return null;
  return route.view === "keys" ? <KeysView route={route} /> : <EffectsView />;
}

function LostConnection({ problem, status, answeredAt }: Connection): VNode | null {
  if (problem === null) return null;
  return (
    <Notice tone="error">
      <strong>This page is not live.</strong> <Text>{problem}</Text>{" "}
      {status !== undefined && `What you see is as of ${formatClockTime(answeredAt)}.`}
    </Notice>
  );
}

export function Page(): VNode {
  const route = useRoute();
  const connection = useConnection(route.scope);
  const { status, problem } = connection;
  const reversal = parseReversal(route);
  return (
    <ScopeContext.Provider value={{ scope: route.scope, revision: status?.revision ?? "" }}>
      <Header route={route} connection={connection} />
      <main class={problem === null ? undefined : "stale"}>
        <LostConnection {...connection} />
        {status && <SourceNotices route={route} status={status} />}
        {status && <CurrentView route={route} status={status} />}
      </main>
      {reversal && <PreviewDialog reversal={reversal} />}
    </ScopeContext.Provider>
  );
}
