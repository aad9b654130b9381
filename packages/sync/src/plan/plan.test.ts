import fc from "fast-check";
import { expect, test } from "vitest";
import { plan } from "../plan.js";
import { inMemory, QUIET } from "../testing/fixtures.js";
import { conflictName, isConflictCopy, refuseWindowsName } from "./names.js";

const tree = (files) => new Map(Object.entries(files).map(([path, hash]) => [path, { kind: "file", hash }]));
const treeWithHash = (hash) => tree(hash === null ? {} : { a: hash });
const describeActions = ({ actions }) =>
  actions.map(({ type, side, path, to }) => [type, side, path, to].filter(Boolean).join(" "));

test.for([
  ["1", "1", "1", []],
  [null, "1", null, ["copy remote a"]],
  ["1", "2", "1", ["copy remote a"]],
  ["1", "1", "2", ["copy local a"]],
  ["1", null, "1", ["delete remote a"]],
  ["1", "1", null, ["delete local a"]],
  ["1", null, null, ["forget a"]],
  ["1", "2", null, ["copy remote a"]],
  ["1", null, "2", ["copy local a"]],
  ["1", "2", "2", ["record a"]],
  [null, "1", "1", ["record a"]],
  ["1", "2", "3", ["conflict local a a (conflict)"]],
  [null, "1", "2", ["conflict local a a (conflict)"]],
])("base %s, local %s, remote %s", ([base, local, remote, actions]) => {
  expect(
    describeActions(plan({ base: treeWithHash(base), local: treeWithHash(local), remote: treeWithHash(remote) })),
  ).toEqual(actions);
});

test("a rename is a move; where a side cannot move, the delete waits for the copy", () => {
  const situation = { base: tree({ a: "1" }), local: tree({ "x/b": "1" }), remote: tree({ a: "1" }) };
  expect(describeActions(plan(situation))).toEqual(["move remote a x/b"]);
  const first = plan({ ...situation, traits: { remote: { canMove: false } } });
  expect([describeActions(first), first.partial]).toEqual([["copy remote x/b"], true]);
});

test("nothing under a frozen path is touched or forgotten", () => {
  expect(
    describeActions(
      plan({
        base: tree({ "x/a": "1" }),
        local: tree({}),
        remote: tree({ "x/a": "1", "x/b": "2" }),
        frozen: new Set(["x"]),
      }),
    ),
  ).toEqual([]);
});

test("a conflict copy's name is free, fits, and is known for one", () => {
  const taken = ["x/a (conflict).txt", "x/a (conflict 2).txt"];
  const names = ["x/a.txt", "x/a (conflict).txt", ".env", "a.tar.gz", "x.d/a", " (conflict)"].map((path) =>
    conflictName(path, (name) => taken.includes(name)),
  );
  expect(names.slice(0, 5)).toEqual([
    "x/a (conflict 3).txt",
    "x/a (conflict 3).txt",
    ".env (conflict)",
    "a.tar (conflict).gz",
    "x.d/a (conflict)",
  ]);
  const long = conflictName(`${"é".repeat(125)}.txt`, () => false);
  expect([Buffer.byteLength(long), [...names, long].every(isConflictCopy), isConflictCopy("a (conflict)/b")]).toEqual([
    255,
    true,
    false,
  ]);
});

test("it knows the names that Windows cannot hold", () => {
  for (const name of ["a:b.pdf", "notes.", "x /a", "CON", "x/nul.txt", "a\\b", "a\tb", "com1"])
    expect(refuseWindowsName(name), name).toBe("name_reserved");
  for (const name of ["console", ".env", "a b/😀.txt", "com10"]) expect(refuseWindowsName(name), name).toBeNull();
});

test("files and folders that take each other's places, in any letter case, settle in one pass and lose no edit", async () => {
  const kind = fc.record({ hasFolders: fc.boolean(), canMove: fc.boolean(), ignoresCase: fc.boolean() });
  const name = fc
    .array(fc.constantFrom("a", "a", "b", "A"), { minLength: 1, maxLength: 3 })
    .map((names) => names.join("/"));
  const edit = fc.record({ isLocal: fc.boolean(), name, from: fc.option(name), isDelete: fc.boolean() });
  const property = fc.asyncProperty(
    fc.boolean(),
    kind,
    fc.array(fc.array(edit, { maxLength: 5 }), { maxLength: 5 }),
    async (ignoresCase, remoteKind, rounds) => {
      const { local, remote, engine, once, trees } = await inMemory({}, { ignoresCase }, remoteKind);
      let bodies = 0;
      for (const edits of rounds) {
        const before = trees();
        for (const { isLocal, name, from, isDelete } of edits) {
          const side = isLocal ? local : remote;
          const moved = side.texts().get(from);
          if (moved !== undefined) side.save(from, null);
          // A file may be in the way of the new one's folders.
          for (const file of side.texts().keys())
            if (name.toLowerCase().startsWith(`${file.toLowerCase()}/`)) side.save(file, null);
          side.save(name, moved ?? (isDelete ? null : `body ${bodies++}`));
        }
        const fresh = trees().flatMap((now, side) =>
          Object.entries(now).filter(([path, body]) => before[side][path] !== body),
        );
        const { errors, skipped } = await once({ allowMassDelete: true });
        expect(errors).toEqual([]);
        const [here, there] = trees();
        for (const [, body] of fresh) expect([...Object.values(here), ...Object.values(there)]).toContain(body);
        if (skipped.length === 0) expect(here).toEqual(there);
        if (!ignoresCase && !remoteKind.ignoresCase) expect(skipped).toEqual([]);
        expect(await once({ allowMassDelete: true })).toMatchObject(QUIET);
      }
      engine.state.close();
    },
  );
  await fc.assert(property);
});
