import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { formatResult } from "@noclobber/stress";
import { s3, webdav } from "@noclobber/sync";
import { DAV_USER, S3_KEYS, startApache, startSeaweed } from "@noclobber-tooling/testing/servers";
import { expect, onTestFinished, test } from "vitest";
import { runConverge } from "./converge.js";

/** A user who works on the server through its side, with nobody else at work. */
function userFolderOn(side) {
  const files = async () =>
    (await side.list((name) => name !== ".noclobber")).filter(
      ({ kind, name }) => kind === "file" && !name.startsWith("."),
    );
  return {
    name: "remote",
    side,
    texts: async () =>
      new Map(await Promise.all((await files()).map(async (file) => [file.name, await text(side.read(file))]))),
    async save(name, body) {
      const old = (await files()).find((file) => file.name === name) ?? null;
      await (body === null ? side.remove(old) : side.write(name, [Buffer.from(body)], { size: body.length }, old));
    },
  };
}

async function expectConverges(server, newSide) {
  onTestFinished(server.stop);
  const result = await runConverge("none", { seeds: 4 }, async () => {
    const side = newSide();
    // A probe creates the side's root folder.
    await side.probe();
    return userFolderOn(side);
  });
  expect(result.verdict, formatResult(result)).toBe("passed");
}

test("converge holds on SeaweedFS", async () => {
  const server = await startSeaweed();
  await expectConverges(server, () => s3(`s3://bucket/${randomUUID()}`, { endpoint: server.endpoint, ...S3_KEYS }));
});

test("converge holds on Apache", async () => {
  const server = await startApache();
  await expectConverges(server, () => webdav(`dav://127.0.0.1:${server.port}/${randomUUID()}`, DAV_USER));
});
