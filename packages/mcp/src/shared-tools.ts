// The tools of @noclobber/tools, fitted to a client's namespace, its graph and its session.
import { failedWith } from "@noclobber/errors";
import type { Change, Item } from "@noclobber/memory";
import {
  type CommitChange,
  MEMORY_TOOLS as SHARED_MEMORY_TOOLS,
  TASK_TOOLS as SHARED_TASK_TOOLS,
  type CallContext as SharedCallContext,
  type Tool as SharedTool,
} from "@noclobber/tools/internal";
import { parseEntity } from "./graph/layout.js";
import type { Session } from "./session.js";
import type { CallContext, Tool } from "./tool.js";

const GRAPH_KEYS = {
  folder: "graph",
  refusal: "is part of the knowledge graph. Change it with the graph's own tools.",
  notice: 'The knowledge graph is left out. Use read_graph, or the prefix "graph/".',
};

/** Records an entity in the graph's read set, since it counts as read whichever tool showed it. */
function noteShown({ session, startVersion }: CallContext, stored: Item | Change, isWhole: boolean): void {
  if (!stored.key.startsWith(session.layout.entities) || stored.value === undefined) return;
  session.readSet.noteShown(stored);
  if (isWhole) session.readSet.noteRead(parseEntity(stored), startVersion);
  else session.readSet.notePartialRead(parseEntity(stored), startVersion);
}

/**
 * Finds the key whose history `name` means: the key of that name or, if that has never existed, the key of the entity
 * of that name.
 */
async function findHistoryKey({ memory, layout }: Session, name: string): Promise<{ key: string; notices: string[] }> {
  const hasHistory = async (key: string): Promise<boolean> => (await memory.versions(key, { limit: 1 })).length > 0;
  const key = layout.root + name;
  const entityKey = layout.entity(name);
  if (!(await hasHistory(entityKey))) return { key, notices: [] };
  // An entity may have a name that no key can have.
  const isKeyToo = await hasHistory(key).catch((error) => {
    if (failedWith(error, "invalid_key", "too_large")) return false;
    throw error;
  });
  if (!isKeyToo) return { key: entityKey, notices: [] };
  const notice = `An entity has this name too. Its history is under ${JSON.stringify(layout.stripRoot(entityKey))}.`;
  return { key, notices: [notice] };
}

function toSharedContext(context: CallContext): SharedCallContext {
  const { session, runner, readSetAtArrival, limit, transactOptions } = context;
  return {
    session: runner,
    readSetAtArrival,
    limit,
    signal: transactOptions.signal,
    root: session.layout.root,
    reserved: GRAPH_KEYS,
    onShown: (stored, isWhole) => noteShown(context, stored, isWhole),
    findHistoryKey: (name) => findHistoryKey(session, name),
  };
}

function adaptTools(tools: Readonly<Record<string, SharedTool>>): Record<string, Tool> {
  const adapt = (tool: SharedTool): Tool => ({
    ...tool,
    run: (args, context) => tool.run(args, toSharedContext(context)),
  });
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, adapt(tool)]));
}

function lacksVersion({ op = "put", version }: CommitChange): boolean {
  return version === undefined && (op === "put" || op === "delete");
}

/**
 * Gives `version: null`, which means "only if absent", to a change of a key that the client has not read since its own
 * last write.
 *
 * Programs take a lock or fill a mailbox with a put that has no version, again and again, and never read the key. The
 * session alone would refuse that once it had seen the key present.
 */
function withImpliedVersion(change: CommitChange, { session, readSetAtArrival }: CallContext): CommitChange {
  const record = readSetAtArrival.keys.get(session.layout.root + change.key);
  const readVersion = record?.read?.version ?? null;
  const hasRead = readVersion !== null && readVersion >= (record?.written ?? 0);
  return lacksVersion(change) && !hasRead ? { ...change, version: null } : change;
}

/**
 * A coding agent's commit follows the session's rules unchanged. Any other client may be a program that relies on
 * versions alone.
 */
const memory_commit: Tool = {
  ...SHARED_MEMORY_TOOLS.memory_commit,
  run(args, context) {
    const { run } = SHARED_MEMORY_TOOLS.memory_commit;
    if (context.limit.isForModel) return run(args, toSharedContext(context));
    const givenChanges = args.changes as CommitChange[];
    const changes = givenChanges.map((change) => withImpliedVersion(change, context));
    // A program that gives its versions has named all that its commit rests on, so its searches are not checked.
    const isExplicit = givenChanges.some(({ version }) => version !== undefined) && !givenChanges.some(lacksVersion);
    const readSetAtArrival = isExplicit ? { ...context.readSetAtArrival, searches: [] } : context.readSetAtArrival;
    return run({ ...args, changes }, toSharedContext({ ...context, readSetAtArrival }));
  },
};

const memory_history: SharedTool = {
  ...SHARED_MEMORY_TOOLS.memory_history,
  description: `${SHARED_MEMORY_TOOLS.memory_history.description} It also takes an entity's name.`,
};

export const MEMORY_TOOLS = { ...adaptTools({ ...SHARED_MEMORY_TOOLS, memory_history }), memory_commit };
export const TASK_TOOLS = adaptTools(SHARED_TASK_TOOLS);
