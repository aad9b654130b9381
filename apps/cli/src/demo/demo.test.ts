import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";

test("the demo shows the notes that were lost, then the verdict, and exits 0", () => {
  expect(noclobber(["demo"])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/LOST.*LOST.*kept.*Not safe: 2 writes were lost/s),
  });
});

test("the writes that the trace calls lost are those that the store lacks", () => {
  const { notes, ops, report } = noclobber(["demo", "--json"]).json;
  const victims = report.anomalies
    .filter(({ anomaly }) => anomaly === "stale_generation")
    .map((finding) => ops.find(({ id }) => id === finding.ops[1]).agent);
  expect(victims).not.toEqual([]);
  expect(new Set(victims)).toEqual(new Set(notes.filter(({ kept }) => !kept).map(({ agent }) => agent)));
});
