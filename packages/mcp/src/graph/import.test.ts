import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { entity, fileOf, noticeOf, overStdio, REFERENCE, relation, runBin } from "../testing/clients.js";
import { parseGraphFile } from "./file.js";

const ANN = entity("Ann", "likes tea", 'said {"type":"x"}{"y"');
const BOB = entity("Bö");
const KNOWS = relation("Ann", "Bö");
const line = (record) => JSON.stringify({ type: "from" in record ? "relation" : "entity", ...record });
const [A, B, K] = [ANN, BOB, KNOWS].map(line);
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

test.for([
  ["a BOM, CRLF and blank lines", `\ufeff${A}\r\n\r\n  \r\n${B}\r\n${K}\r\n`, []],
  ["CR alone", `${A}\r${B}\r${K}`, []],
  [
    "no observations, an extra field and another letter case",
    `${A}\n{"type":"Entity","name":"Bö","entityType":"person","custom_id":7}\n${K}`,
    [],
  ],
  ["one indented list", JSON.stringify(JSON.parse(`[${A},${B},${K}]`), null, 2), []],
  [
    "two records on a line, and a torn last line",
    `${A}\n${B}${K}\n${A.slice(0, 30)}`,
    [/^Line 2 is damaged: 2 whole/, /^Line 3 is damaged: nothing/],
  ],
  [
    "a torn record before a whole one, and the end of an older line",
    `${B.slice(0, 22)}${A}\n${B}ons":[]}\n${K}`,
    [/^Line 1 /, /^Line 2 /],
  ],
  [
    "a line torn inside a character",
    bytes(`${A}\n${B}\n${K}\n`, bytes(B).subarray(0, 27)),
    [/^Line 4 is not UTF-8/, /^Line 4 is damaged/],
  ],
  [
    "zeros, and records of no use",
    `${A}\n\0\0\0${B}\nnull\n{"type":"entity"}\n{"type":"relation","from":"x"}\n${K}`,
    [/^Line 2 /, /^Line 3 .*"type"/, /^Line 4 .*"name"/, /^Line 5 .*"to"/],
  ],
])("a file with %s gives all that is whole in it, and reports the rest", ([, content, problems]) => {
  expect(parseGraphFile(bytes(content))).toEqual({
    entities: [ANN, BOB],
    relations: [KNOWS],
    problems: problems.map((one) => expect.stringMatching(one)),
  });
});

test("servers that start together import a damaged file once, tell the model, and leave the file as it is", async () => {
  const content = `${A}\n{"type":"entity","name":"Bö","entityType":"person","custom_id":7}${K}\n{"type":"ent`;
  const env = { MEMORY_FILE_PATH: fileOf(content) };
  const servers = await Promise.all([1, 2, 3].map(() => overStdio({ env })));
  const results = await Promise.all(servers.map((server) => server.call("read_graph")));
  expect(results.map(({ structuredContent: { notices: _, ...graph } }) => graph)).toEqual(
    Array(3).fill({ entities: [ANN, BOB], relations: [KNOWS] }),
  );
  expect(results.map(noticeOf).filter(Boolean)).toEqual([
    expect.stringMatching(/Line 2 is damaged.*Line 3 is damaged/),
  ]);
  expect(results.flatMap(({ structuredContent }) => structuredContent.notices ?? [])).toEqual(
    results.map(noticeOf).filter(Boolean),
  );
  expect([
    (await servers[0].data("search_nodes", { query: "tea" })).entities,
    (await servers[0].data("open_nodes", { names: ["Bö"] })).entities,
  ]).toEqual([[ANN], [BOB]]);

  await servers[0].call("delete_entities", { entityNames: ["Bö"] });
  const again = runBin(["--export", "-"], env);
  expect(again).toMatchObject({
    status: 0,
    stdout: `${A}\n`,
    stderr: expect.stringMatching(/imported before.*Line 2/s),
  });
  expect([
    readFileSync(env.MEMORY_FILE_PATH, "utf8"),
    existsSync(join(dirname(env.MEMORY_FILE_PATH), ".noclobber/memory.jsonl.db")),
  ]).toEqual([content, true]);

  appendFileSync(env.MEMORY_FILE_PATH, `\n${line(entity("Cy"))}`);
  expect(runBin(["--export", "-"], env).stdout).toBe(`${A}\n${line(entity("Cy"))}\n`);
});

test("a second machine's file joins the store: observations are united, a clash is reported, and the reference reads the export", async () => {
  const [store, exported] = [["--store", newStoreName()], `${newStoreName()}.jsonl`];
  runBin([...store, "--import", fileOf(`${A}\n${K}`)]);
  const second = fileOf(
    `${B}\n${K}\n${line({ name: "Ann", entityType: "colleague", observations: ["likes tea", "lives in Oslo"] })}`,
  );
  expect(runBin([...store, "--import", second, "--export", exported])).toMatchObject({
    status: 0,
    stdout: "",
    stderr: expect.stringMatching(/"Ann" has the type "colleague".*stays "person"/),
  });
  const reference = await overStdio({ bin: REFERENCE, env: { MEMORY_FILE_PATH: exported } });
  expect(await reference.data("read_graph")).toEqual({
    entities: [entity("Ann", ...ANN.observations, "lives in Oslo"), BOB],
    relations: [KNOWS],
  });
  expect(runBin([...store, "--export", second])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("[file_exists]"),
  });
});

test("a file that is absent or unreadable, and a store that is not ours, are said so on stderr alone", () => {
  const absent = newStoreName();
  expect(runBin([], { MEMORY_FILE_PATH: absent })).toMatchObject({
    status: 0,
    stdout: "",
    stderr: expect.stringContaining("There is no file"),
  });
  for (const [args, code] of [
    [["--import", absent], "cannot_access"],
    [["--store", fileOf(A.repeat(9))], "not_a_store"],
    [["--export", "-"], "store_missing"],
    [["--embed-model", "m"], "invalid_option"],
  ])
    expect(runBin(args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(`[${code}]`) });
  expect(runBin(["--http", "70000"]).status).toBe(2);
});
