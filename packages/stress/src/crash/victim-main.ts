// The entry point of a process that will be killed.
import { appendFileSync, openSync } from "node:fs";
import { importFunction, send, serve } from "../child/serve.js";
import type { JournalEntry, Victim, VictimJob } from "./victim.js";

await serve(async ({ module, exportName, folder, data, journal, killPoint, isKilledByParent }: VictimJob) => {
  const file = openSync(journal, "a");
  const appendToJournal = (entry: JournalEntry): void => appendFileSync(file, `${JSON.stringify(entry)}\n`);
  let pointCount = 0;
  const point = (label = "point"): void => {
    appendToJournal({ point: String(label) });
    pointCount++;
    if (pointCount !== killPoint) return;
    if (isKilledByParent) send({ type: "at_kill_point" });
    else process.kill(process.pid, "SIGKILL");
  };
  const work = await importFunction(module, exportName);
  await work({ folder, data, point, acknowledge: (value) => appendToJournal({ value }) } satisfies Victim);
});
