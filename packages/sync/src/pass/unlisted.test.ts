import { scratchFolder } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { createEngine, FolderSide, runPass } from "../internal.js";
import { QUIET, treeOf, write } from "../testing/fixtures.js";

const FILES = { "a.txt": "1", "dir/b.txt": "2", "dir/e\u0301.txt": "3", kept: "4" };

/** Two synced folders, of which one has begun to list nothing but `kept`, as a network drive can. */
async function withIncompleteListing(sideName) {
  const roots = { local: write(scratchFolder(), FILES), remote: scratchFolder() };
  const engine = createEngine({ local: roots.local, remote: new FolderSide(roots.remote) });
  await runPass(engine);
  const side = engine.sides[sideName];
  const list = side.list.bind(side);
  side.scan = undefined;
  side.list = async (enters) => (await list(enters)).filter(({ name }) => name === "kept" || name === "dir");
  return { ...roots, side, once: () => runPass(engine) };
}

test.for(["local", "remote"])("what the %s listing leaves out is not deleted, and still syncs", async (sideName) => {
  const { local, remote, once } = await withIncompleteListing(sideName);
  expect(await once()).toMatchObject(QUIET);
  write(remote, { "a.txt": null, "dir/b.txt": "edited" });
  expect(await once()).toMatchObject({ deleted: 1, downloaded: 1, errors: [] });
  expect(treeOf(local)).toEqual({ "dir/b.txt": "edited", "dir/e\u0301.txt": "3", kept: "4" });
});

test("a name that cannot be asked about is an error, and is not deleted", async () => {
  const { local, side, once } = await withIncompleteListing("remote");
  side.lookUp = () => Promise.reject(Object.assign(new Error("denied"), { code: "EACCES" }));
  expect((await once()).errors.map(({ code }) => code)).toEqual(Array(3).fill("permission_denied"));
  expect(treeOf(local)).toEqual(FILES);
});
