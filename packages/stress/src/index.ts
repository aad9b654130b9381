export { type CrashOptions, runCrashes } from "./crash/crash.js";
export type { Victim } from "./crash/victim.js";
export { type ParallelOptions, type ParallelResult, runParallel } from "./parallel/parallel.js";
export type { Role } from "./parallel/role.js";
export type { Probe } from "./race/probe.js";
export type { Race } from "./race/races.js";
export * from "./scheduler.js";
