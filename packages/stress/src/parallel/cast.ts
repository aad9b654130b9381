import type { Child, StartChild } from "../child/start.js";
import type { LockEdge } from "../lock-order.js";
import type { Sighting } from "../race/detector.js";
import { type Problem, problem } from "../result.js";
import { deferred } from "../scheduler/deferred.js";
import type { RoleJob, RoleMessage } from "./role.js";

const ENTRY = new URL("./role-main.js", import.meta.url);

/** A started role, and all that it has reported. */
export interface Member {
  readonly name: string;
  readonly exportName: string;
  readonly sightings: Sighting[];
  readonly edges: LockEdge[];
  state: "running" | "at the barrier" | "done";
  accesses: number;
  value: unknown;
}

/** The threads or processes of one run. */
export class Cast {
  readonly members: Member[] = [];
  readonly #children = new Map<Member, Child>();
  readonly #outcome = deferred();

  /** Resolves with the first failure, or with null once all are done. */
  get outcome(): Promise<Problem | null> {
    return this.#outcome.promise as Promise<Problem | null>;
  }

  add(start: StartChild, execArgv: string[], job: RoleJob): void {
    const member: Member = {
      name: job.name,
      exportName: job.exportName,
      sightings: [],
      edges: [],
      state: "running",
      accesses: 0,
      value: undefined,
    };
    const child = start(ENTRY, execArgv, (message: RoleMessage) => this.#hear(member, message));
    this.members.push(member);
    this.#children.set(member, child);
    void child.ended.then((ending) => member.state === "done" || this.#fail(member, ending));
    child.send(job);
  }

  describeHang(timeout: number): Problem {
    const late = this.members
      .filter(({ state }) => state !== "done")
      .map(({ name, state }) => `${name} was still ${state}`);
    return problem("hang", `After ${timeout} ms, ${late.join(", and ")}. If that is normal, raise timeout.`);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#children.values()].map((child) => child.stop()));
  }

  #fail({ name }: Member, { reason, error, stack }: Problem): void {
    this.#outcome.resolve({ reason, error: `${name}: ${error}`, stack });
  }

  #hear(member: Member, message: RoleMessage): void {
    switch (message?.type) {
      case "site":
      case "race":
        member.sightings.push(message);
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
        this.#reach(member, "done");
        break;
      case "barrier":
        this.#reach(member, "at the barrier");
    }
  }

  #reach(member: Member, state: Member["state"]): void {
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
