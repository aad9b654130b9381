import { expect, onTestFinished, test, vi } from "vitest";
import { escapeKeepingLayout, formatLocalTime } from "./format.js";

test("a time is shown in the local zone, to the second", () => {
  vi.stubEnv("TZ", "Asia/Kolkata");
  onTestFinished(() => vi.unstubAllEnvs());
  expect(formatLocalTime("2026-03-01T20:05:09.750Z")).toBe("2026-03-02 01:35:09");
});

test("a time that is out of range is named as invalid, and does not throw", () => {
  expect(formatLocalTime(-1e20)).toBe("Invalid Date");
});

test("tabs and line feeds stay, and other control characters are spelled out", () => {
  expect(escapeKeepingLayout("a\tb\r\n\u001b[2J")).toBe("a\tb\\u000d\n\\u001b[2J");
});
