import { runInBrowser } from "@noclobber-tooling/testing/browser";
import { expect, test } from "vitest";

test("@noclobber/anomaly records, reads, monitors and analyses in a browser", async () => {
  const levels = await runInBrowser(`
    import { analyze, analyzeStream, createMonitor, createRecorder, parseTrace } from "@noclobber/anomaly";
    export default async () => {
      const [monitor, store] = [createMonitor(), new Map([["n", 0]])];
      const recorder = createRecorder({ onOp: monitor.push });
      const add = (agent) => recorder.op({ agent }, async (op) => op.wrap(store).set("n", (await op.wrap(store).get("n")) + 1));
      await Promise.all([add("a"), add("b")]);
      const text = JSON.stringify(recorder.ops());
      const reports = [monitor.report(), analyze(parseTrace(text).ops), await analyzeStream([{ chunks: new Blob([text]).stream() }])];
      return [store.get("n"), ...reports.map(({ level }) => level)];
    };`);
  expect(levels).toEqual([1, "l1", "l1", "l1"]);
});

test("@noclobber/stress/scheduler counts, finds, shrinks and replays in a browser", async () => {
  const results = await runInBrowser(`
    import { explore } from "@noclobber/stress/scheduler";
    const adding = (least) => async (world) => {
      let n = 0;
      const add = async (task) => {
        await task.point("read");
        const seen = n;
        await new Promise((resolve) => setTimeout(resolve, 1));
        await task.point("write");
        n = seen + 1;
      };
      await world.run({ a: add, b: add });
      if (n < least) throw new Error("lost");
    };
    export default async () => {
      const options = { patience: 5000, timeout: 60000 };
      const found = await explore(adding(2), { ...options, strategy: "pct" });
      return [await explore(adding(1), options), found, await explore(adding(2), { ...options, replay: found.failure.replay })];
    };`);
  const failed = { verdict: "failed", failure: { error: "Error: lost", replay: "s1.0x2.1x3.0" } };
  expect(results).toMatchObject([{ verdict: "passed", runs: 20 }, failed, failed]);
});
