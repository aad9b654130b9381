import { type CheckRequest, checkTrace } from "./check.js";

self.onmessage = async ({ data }: MessageEvent<CheckRequest>) => self.postMessage(await checkTrace(data));
