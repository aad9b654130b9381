// The entry point of a process that will be killed.
import { appendFileSync, openSync } from "node:fs";
import { importFunction, send, serve } from "../child/link.js";
import type { Entry, Victim, VictimJob } from "./victim.js";

await serve(async ({ module, exportName, folder, data, journal, fatalPoint, runsOn }: VictimJob) => {
  const file = openSync(journal, "a");
  const note = (entry: Entry): void => appendFileSync(file, `${JSON.stringify(entry)}\n`);
  let points = 0;
  const point = (label = "point"): void => {
    note({ point: String(label) });
    if (++points !== fatalPoint) return;
    if (runsOn) send({ type: "fatal" });
    else process.kill(process.pid, "SIGKILL");
  };
  const work = await importFunction(module, exportName);
  await work({ folder, data, point, acknowledge: (value) => note({ value }) } satisfies Victim);
});
