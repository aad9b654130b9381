// The graph as an MCP resource, which clients can read and subscribe to.
import type { McpServer } from "@modelcontextprotocol/server";
import { errorMessage } from "@noclobber/errors";
import type { Watcher } from "@noclobber/memory";
import { toReplyText } from "@noclobber/tools/internal";
import { runRequest } from "../call.js";
import { identifyClient } from "../client.js";
import { log } from "../log.js";
import type { Session } from "../session.js";
import { readGraph } from "./reading.js";

export const GRAPH_URI = "memory://knowledge-graph";
const WATCH_INTERVAL_MS = 100;

/** Calls `notify` once for each commit to the graph, by any process, for as long as the client's token is valid. */
export function watchGraph({ memory, layout, permission }: Session, notify: () => unknown): Promise<Watcher> {
  let lastVersion = 0;
  return memory.watch({
    prefix: layout.graph,
    interval: WATCH_INTERVAL_MS,
    async onChange({ version }) {
      if (version <= lastVersion) return;
      lastVersion = version;
      if (permission === undefined || (await permission.isConfirmed())) notify();
    },
    onError: (error) => log(`Changes to the graph are no longer reported: ${errorMessage(error)}`),
  });
}

/** Closes a watcher once it has started. If it failed to start, whoever started it has been given the error. */
export function closeWatcher(starting: Promise<Watcher> | undefined): void {
  void starting?.then(
    (watcher) => watcher.close(),
    () => {},
  );
}

export function addGraphResource(server: McpServer, session: Session, watchesFromStart: boolean): void {
  const metadata = { title: "Knowledge Graph", description: "Every entity and relation", mimeType: "application/json" };
  server.registerResource("knowledge-graph", GRAPH_URI, metadata, async (_, request) => {
    const client = identifyClient(server, request);
    const { page } = await runRequest(session, client, request.mcpReq.signal, (context) =>
      readGraph(context, null, null, {}),
    );
    const note = page.next_cursor && { note: "This is only a part. For the rest, call read_graph with this cursor." };
    const text = toReplyText({ ...note, ...page }, session.limitFor(client));
    return { contents: [{ uri: GRAPH_URI, mimeType: metadata.mimeType, text }] };
  });

  let watching: Promise<Watcher> | undefined;
  // Sending fails only if the client has gone, and then it needs no notification.
  const notify = (): unknown => server.server.sendResourceUpdated({ uri: GRAPH_URI }).catch(() => {});
  const start = (): Promise<Watcher> => {
    watching ??= watchGraph(session, notify);
    return watching;
  };
  const stop = (): void => {
    closeWatcher(watching);
    watching = undefined;
  };
  server.server.registerCapabilities({ resources: { subscribe: true } });
  server.server.setRequestHandler("resources/subscribe", async ({ params }) => {
    if (params.uri === GRAPH_URI) await start();
    return {};
  });
  server.server.setRequestHandler("resources/unsubscribe", ({ params }) => {
    if (params.uri === GRAPH_URI) stop();
    return {};
  });
  server.server.onclose = stop;
  if (watchesFromStart) start().catch(({ message }) => log(message));
}
