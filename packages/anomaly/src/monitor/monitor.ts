import { listItemLocation } from "../errors.js";
import type { Finding } from "../report/report.js";
import type { TraceOp } from "../trace.js";
import { type MonitorOptions, type MonitorReport, OnlineDetector } from "./detector.js";

/** Checks a run while it goes on, in bounded memory. */
export interface Monitor {
  /** Takes an op, and returns the findings that it brings. After a refused op, the monitor goes on. */
  push(op: TraceOp): Finding[];
  /** The report on all ops so far. Cycles appear only here. */
  report(): MonitorReport;
}

/** Starts a monitor. Ops may come in any order, though commit order needs the smallest horizon. */
export function createMonitor(options: MonitorOptions = {}): Monitor {
  const detector = new OnlineDetector(options);
  let item = 0;
  return {
    push: (op) => detector.take(op, listItemLocation(++item)),
    report: () => detector.report(),
  };
}
