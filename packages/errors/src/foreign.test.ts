import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { errorCode, errorMessage, failedWith, isSystemError } from "./index.ts";

test("a failed system call is known by its code", async () => {
  const error = await (async () => readFileSync(import.meta.dirname))().catch((thrown) => thrown);
  expect(isSystemError(error)).toBe(true);
  expect(failedWith(error, "ENOENT", "EISDIR")).toBe(true);
  expect(failedWith(error, "ENOENT")).toBe(false);
});

test.for([null, undefined, "failed", 7])("a thrown %j has no code, and is its own message", (thrown) => {
  expect([errorCode(thrown), errorMessage(thrown), isSystemError(thrown)]).toEqual(["", String(thrown), false]);
});
