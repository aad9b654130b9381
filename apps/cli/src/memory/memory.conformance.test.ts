import { newStoreName } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";

test("the command writes against versions, and its history passes check", () => {
  const store = newStoreName();
  const memory = (...args) => noclobber(["memory", ...args, "--store", store]);
  expect(memory("get", "plan", "--json")).toMatchObject({ status: 2, json: { error: { code: "store_missing" } } });
  expect(memory("put", "plan", '{"step":1}', "--if-version", "none", "--json").json).toEqual({ op: "op1", version: 1 });
  expect(memory("put", "plan", "ship it", "--if-version", "1", "--agent", "ann").stdout).toBe(
    '"plan" is at version 2 (op2).\n',
  );
  expect(memory("put", "plan", "stale", "--if-version", "1", "--json")).toMatchObject({
    status: 1,
    json: { error: { code: "conflict", conflict: { changes: [{ agent: "ann", new_value: "ship it", version: 2 }] } } },
  });
  expect(memory("get", "plan", "--json").json).toEqual({ value: "ship it", version: 2 });
  const checked = noclobber(["check", "-", "--json"], { input: memory("history").stdout });
  expect(checked).toMatchObject({ status: 0, json: { op_count: 2, level: "l4", warnings: [] } });
});
