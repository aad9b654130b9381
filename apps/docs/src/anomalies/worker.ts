import { judge, type Question } from "./judge.js";

self.onmessage = async ({ data }: MessageEvent<Question>) => self.postMessage(await judge(data));
