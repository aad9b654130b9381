import type { Child, StartChild } from "../child/start.js";
import type { LockEdge } from "../lock-order.js";
import type { DetectorEvent } from "../race/detector.js";
import { createProblem, type Problem } from "../result.js";
import { deferred } from "../scheduler/deferred.js";
import type { RoleJob, RoleMessage } from "./role.js";

const ROLE_MAIN = new URL("./role-main.js", import.meta.url);

/** One running copy of a role, and everything that it has reported. */
export interface RoleState {
  readonly name: string;
  readonly exportName: string;
  readonly events: DetectorEvent[];
  readonly edges: LockEdge[];
  state: "running" | "at the barrier" | "done";
  accesses: number;
  value: unknown;
}

/** The threads or processes of one run. It collects their messages, and releases their barriers. */
export class RoleGroup {
  readonly members: RoleState[] = [];
  readonly #children = new Map<RoleState, Child>();
  readonly #outcome = deferred<Problem | null>();

  /** Resolves with the first failure, or with null once all are done. */
  get outcome(): Promise<Problem | null> {
    return this.#outcome.promise;
  }

  add(start: StartChild, execArgv: string[], job: RoleJob): void {
    const member: RoleState = {
      name: job.name,
      exportName: job.exportName,
      events: [],
      edges: [],
      state: "running",
      accesses: 0,
      value: undefined,
    };
    const child = start(ROLE_MAIN, execArgv, (message: RoleMessage) => this.#onMessage(member, message));
    this.members.push(member);
    this.#children.set(member, child);
    void child.ended.then((exit) => {
      if (member.state !== "done") this.#fail(member, exit);
    });
    child.send(job);
  }

  describeHang(timeout: number): Problem {
    const unfinished = this.members
      .filter(({ state }) => state !== "done")
      .map(({ name, state }) => `${name} was still ${state}`);
    return createProblem(
      "hang",
      `After ${timeout} ms, ${unfinished.join(", and ")}. If that is normal, raise timeout.`,
    );
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#children.values()].map((child) => child.stop()));
  }

  #fail({ name }: RoleState, { reason, error, stack }: Problem): void {
    this.#outcome.resolve({ reason, error: `${name}: ${error}`, stack });
  }

  #onMessage(member: RoleState, message: RoleMessage): void {
    switch (message?.type) {
      case "site":
      case "race":
        member.events.push(message);
        break;
      case "edge":
        member.edges.push(message.edge);
        break;
      case "accesses":
        member.accesses = message.count;
        break;
      case "failed":
        this.#fail(member, message.problem);
        break;
      case "done":
        member.value = message.value;
        this.#arrive(member, "done");
        break;
      case "barrier":
        this.#arrive(member, "at the barrier");
    }
  }

  /** Notes that a role has stopped running. Once all have, it releases the barrier, or ends the run if none waits. */
  #arrive(member: RoleState, state: RoleState["state"]): void {
    member.state = state;
    if (this.members.some((other) => other.state === "running")) return;
    const waiting = this.members.filter((other) => other.state === "at the barrier");
    if (waiting.length === 0) this.#outcome.resolve(null);
    for (const other of waiting) {
      other.state = "running";
      this.#children.get(other)?.send({});
    }
  }
}
