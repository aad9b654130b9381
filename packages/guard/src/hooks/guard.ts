// The way in for every event, from a hook or from the library. It hands each one to the code for its kind of call.
import { realPath } from "../disk.js";
import type { CallEvent, Decision, GuardEvent } from "../events.js";
import { findRepositoryRoot } from "../git.js";
import { viewAfterRead } from "../rule/view.js";
import { Records } from "../store/records.js";
import type { Context, GuardParts } from "./context.js";
import { beforeFileCall, explainRejection } from "./file-checks.js";
import { afterFileCall } from "./file-review.js";
import { withCallLease } from "./locking.js";
import { faultMessage } from "./messages.js";
import { recordRead } from "./views.js";

/** The folder that stands for a project: the repository, or with none, the folder itself. */
export function findProjectRoot(folder: string): string {
  const real = realPath(folder);
  return findRepositoryRoot(real) ?? real;
}

/** Answers one event. It never rejects: on a fault of its own it lets the call through, and says that it did not check. */
export async function handleEvent(event: GuardEvent, parts: GuardParts): Promise<Decision> {
  try {
    return await decide(event, parts);
  } catch (error) {
    return event.kind === "end" ? {} : { notice: faultMessage(error) };
  }
}

/** Answers one event, and rejects on a fault. */
async function decide(event: GuardEvent, parts: GuardParts): Promise<Decision> {
  const { agent } = event;
  const { store, clock } = parts;
  store.open();
  const records = new Records(store);
  const context: Context = {
    ...parts,
    records,
    agent,
    cwd: realPath(event.cwd),
    callId: "id" in event ? event.id : "",
  };
  if (event.kind === "rejected") return explainRejection(context, event.changes);
  // The sweep comes first, since it is what frees a full disk. It never runs while a call waits to start.
  if (event.kind !== "before") store.sweep();
  records.putLastCall(agent, event.kind === "end" ? undefined : clock.now());
  records.putLastFired(agent.client, findProjectRoot(context.cwd), clock.now());
  return event.kind === "end" ? {} : decideOnCall(context, event);
}

async function decideOnCall(context: Context, { kind, call }: CallEvent): Promise<Decision> {
  if (call.kind === "change")
    return kind === "before"
      ? beforeFileCall(context, call)
      : withCallLease(context, () => afterFileCall(context, call));
  if (call.kind === "command") {
    const { beforeCommand, afterCommand } = await import("./commands.js");
    return kind === "before" ? beforeCommand(context, call) : withCallLease(context, () => afterCommand(context, call));
  }
  if (kind === "after")
    recordRead(context, realPath(call.path), (view, current) => viewAfterRead(view, current, call.shown));
  return {};
}
