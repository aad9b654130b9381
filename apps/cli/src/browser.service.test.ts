import { expect, test } from "vitest";
import { runInBrowser } from "./testing/browser.js";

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
