// Runs one request of a client: it waits for that client's earlier requests, checks its token, and then calls the tool.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { latestVersion, NoclobberError } from "@noclobber/memory/internal";
import { remainingLimit } from "@noclobber/tools/internal";
import type { Client } from "./client.js";
import { errorResult, limitNotices, toMcpResult } from "./result.js";
import type { Session } from "./session.js";
import type { CallContext, Tool } from "./tool.js";

/** A transaction is retried without asking the model, so attempts are cheap. */
const MAX_ATTEMPTS = 100;
/** The official client closes the connection at a reply of 10 MiB. */
const MAX_REPLY_BYTES = 9_000_000;
const SHARED_TOKEN_ADVICE =
  'Several clients use this token at once, so the server cannot tell which of them has read a key. Give each put and delete the "version" that you read.';
const NO_SESSION_ADVICE =
  'This connection has no session, so the server does not remember what you read. Give each put and delete the "version" that you read.';

/** After a refused commit, it is no use to read again if the server cannot count that read. */
function versionAdvice({ isShared, isSingleRequest }: Session): string[] {
  if (isSingleRequest) return [NO_SESSION_ADVICE];
  return isShared ? [SHARED_TOKEN_ADVICE] : [];
}

/** Runs `work` after the client's earlier requests. It throws if the request is cancelled, or its token revoked. */
export function runRequest<Value>(
  session: Session,
  client: Client,
  cancelled: AbortSignal,
  work: (context: CallContext) => Promise<Value>,
): Promise<Value> {
  const runner = session.runnerFor(client);
  // If several clients share the session, a key that it has read may have been read by another of them.
  const readSetAtArrival = session.isShared ? { ...runner.readSet, keys: new Map() } : runner.readSet;
  const { permission, startup } = session;
  const execute = async (signal: AbortSignal): Promise<Value> => {
    signal.throwIfAborted();
    await permission?.confirm();
    // Retrying a failed import is a write, so a read-only client does not trigger it.
    if (!session.isReadOnly) await startup?.ready(signal);
    return work({
      session,
      runner,
      readSetAtArrival,
      limit: session.limitFor(client),
      startVersion: await latestVersion(session.memory),
      transactOptions: { agent: session.agentFor(client), signal, maxAttempts: MAX_ATTEMPTS },
    });
  };
  const enqueueAndExecute = (signal: AbortSignal): Promise<Value> => session.enqueue(() => execute(signal));
  return permission === undefined ? enqueueAndExecute(cancelled) : permission.run(cancelled, enqueueAndExecute);
}

/** Taking a stored notice deletes it, so a read-only client leaves those for another. */
async function startupNoticesFor({ startup, isReadOnly }: Session): Promise<string[]> {
  if (startup === undefined) return [];
  return isReadOnly ? startup.persistentNotices : startup.takeNotices();
}

export async function callTool(
  tool: Tool,
  args: Record<string, unknown>,
  { session, client, signal }: { session: Session; client: Client; signal: AbortSignal },
): Promise<CallToolResult> {
  const defaultLimit = session.limitFor(client);
  // The adding tools repeat what they added. That has no next page, so a program gets as much as it can take.
  const isEcho = tool.kind === "adds" && !defaultLimit.isForModel;
  const limit = isEcho ? { ...defaultLimit, bytes: Math.max(defaultLimit.bytes, MAX_REPLY_BYTES) } : defaultLimit;
  let startupNotices: string[] = [];
  try {
    return await runRequest(session, client, signal, async (context) => {
      startupNotices = limitNotices(await startupNoticesFor(session), defaultLimit);
      const incompleteReason = session.startup?.incompleteReason;
      if (incompleteReason !== undefined && tool.kind === "deletes")
        throw new NoclobberError("embedding_failed", "Nothing was deleted, because the import could bring it back.");
      const reply = await tool.run(args, { ...context, limit: remainingLimit(limit, startupNotices) });
      const advice = tool.kind === "changes" && reply.isError ? versionAdvice(session) : [];
      return toMcpResult(reply, [...startupNotices, ...advice], limit);
    });
  } catch (error) {
    return errorResult(error, session.permission?.hasEnded ? [] : startupNotices, defaultLimit);
  }
}
