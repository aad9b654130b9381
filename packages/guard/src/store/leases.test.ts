import { scratchFolder } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { folderLeases } from "./leases.js";

const leaseOf = (session, call) => ({ token: call, agent: { client: "claude", session }, call, since: 1, until: 2 });

test.for([
  ["ends", undefined],
  ["passes to another agent", leaseOf("b", "rival")],
])("a lease that %s while a second call is joining it leaves one agent with the file", ([, rival]) => {
  const leases = folderLeases(scratchFolder());
  const [first, second] = [leaseOf("a", "first"), leaseOf("a", "second")];
  leases.take("f.md", first);
  // This runs after the second call has looked at the holders, and before it has added itself.
  const canShareWith = ({ token, agent }) => {
    if (token === first.token) {
      leases.release("f.md", first);
      if (rival) leases.take("f.md", rival);
    }
    return agent.session === "a";
  };
  expect(leases.take("f.md", second, canShareWith)).toEqual(rival);
  expect(leases.holdersOf("f.md")).toEqual([rival ?? second]);
});
