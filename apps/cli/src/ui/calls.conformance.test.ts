import { undo } from "@noclobber/memory/internal";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { clashInFile, createWorkspace, loseAttempt, openStore, startUi } from "../testing/ui.js";

test("pages of the timeline hold each event once and do not shift, and the hot spots count the same events", async () => {
  const name = newStoreName();
  const workspace = createWorkspace();
  const { call } = await startUi(["--store", name, "--scope", "acme"], workspace.options);
  expect((await call("status")).memory.state).toBe("missing");
  const whole = await openStore(name);
  await whole.put("outside", 1, { agent: "stranger" });
  const memory = whole.scope("acme");
  const burst = () => Promise.all(Array.from({ length: 110 }, (_, at) => memory.put(`n/${at}`, at, { agent: "bulk" })));
  await loseAttempt(memory, "plan", "ann", "bob");
  await burst();
  await clashInFile(workspace, "notes.md", "ann", "bob");
  await loseAttempt(memory, "plan", "ann", "cy");
  await burst();

  const first = await call("timeline");
  const { revision } = await call("status");
  await memory.put("later", 1);
  expect((await call("status")).revision).not.toBe(revision);
  expect(await call("timeline", { from: first.cursor })).toEqual(first);
  const events = [];
  for (let from = first.cursor; from !== null; ) {
    const page = await call("timeline", { from });
    events.push(...page.events);
    from = page.older;
  }
  const commits = events.filter(({ kind }) => kind === "commit").map(({ id }) => id);
  expect(commits).toEqual(Array.from({ length: 222 }, (_, index) => `op${222 - index}`));
  expect(events.map(({ at }) => at)).toEqual(events.map(({ at }) => at).sort((one, other) => other - one));
  const clashes = events.filter(({ others }) => others.length > 0);
  expect(clashes.map(({ kind, agent, others }) => `${kind} ${agent} ${others}`).sort()).toEqual([
    "conflict ann bob",
    "conflict ann cy",
    "loss bob ann",
    "merge bob ann",
    "refusal bob ann",
  ]);
  expect((await call("timeline", { agent: "cy" })).events.map(({ kind }) => kind)).toEqual(["conflict", "commit"]);

  const lost_ms = clashes.reduce((sum, event) => sum + (event.lost_ms ?? 0), 0);
  const hotSpots = await call("hot_spots");
  expect(hotSpots.keys[0]).toEqual({ key: "plan", attempts: 2, lost_ms, writes: 2 });
  expect(hotSpots).toMatchObject({
    total: { attempts: 2, lost_ms, merges: 1, refusals: 1, losses: 1 },
    files: [{ path: "notes.md", merges: 1, refusals: 1, losses: 1 }],
    agents: [{ agent: "ann", attempts: 2 }],
  });
  expect(await call("key", { key: "outside" })).toMatchObject({ current: null, versions: [] });
});

test("what has changed since it was shown is never undone, restored or cancelled", async () => {
  const name = newStoreName();
  const memory = await openStore(name);
  const { call } = await startUi(["--store", name]);
  const stale = { error: { code: "stale_preview" } };
  const previewed = async (reversal) => {
    const { fingerprint } = await call("preview", { reversal });
    return () => call("apply", { reversal, fingerprint });
  };
  const ofRogue = { kind: "agent", agent: "rogue", keeps_readers: false };
  await memory.put("price", 10, { agent: "ann" });
  await memory.put("price", 0, { agent: "rogue" });

  const beforeTheReader = await previewed(ofRogue);
  await memory.transact({ agent: "bob" }, async (tx) => tx.put("quote", await tx.get("price")));
  expect(await beforeTheReader()).toMatchObject(stale);
  expect(await memory.get("quote")).toBe(0);
  // The control: with no preview to hold it to, the same undo takes the work that nobody has seen.
  const unchecked = await undo(memory, { by: "rogue" });
  expect(await memory.get("quote")).toBeUndefined();
  await undo(memory, { op: unchecked.op });

  // A blind write adds no op to the undo, and still changes what it would do.
  const beforeTheOverwrite = await previewed(ofRogue);
  const restore = await previewed({ kind: "version", key: "price", version: 1 });
  await memory.put("price", 12, { agent: "cy" });
  expect(await beforeTheOverwrite()).toMatchObject(stale);
  expect(await restore()).toMatchObject(stale);
  expect(await memory.get("price")).toBe(12);

  const fresh = await previewed({ ...ofRogue, keeps_readers: true });
  await memory.put("unrelated", 1, { agent: "cy" });
  const answers = await Promise.all([fresh(), fresh()]);
  expect(answers.map(({ error }) => error?.code).sort()).toEqual(["stale_preview", undefined]);
  expect([await memory.get("price"), await memory.get("quote")]).toEqual([12, 0]);

  await memory.transact((tx) => tx.effect("mail", {}));
  await memory.dispatch({ mail: () => Promise.reject(new Error("down")) }, { maxAttempts: 1 });
  const [parked] = (await call("effects")).effects;
  await memory.resolveEffect(parked.id, "retry");
  expect(await call("resolve_effect", { ...parked, decision: "cancel" })).toMatchObject(stale);
  expect(await memory.effects()).toMatchObject([{ state: "pending" }]);
});
