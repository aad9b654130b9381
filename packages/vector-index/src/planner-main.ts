// The entry point of a worker thread that plans inserts for a bulk build.
import { parentPort, workerData } from "node:worker_threads";
import { Attachment } from "./attachment.js";
import { type PlannerJob, servePlans } from "./plans.js";

const { shared, counters }: PlannerJob = workerData;
const attachment = Attachment.to(shared);
parentPort?.postMessage("ready");
servePlans(attachment, counters);
