// What the CLI, the docs site and the suites need, and users do not. Unstable: any release may change it.
export { Analysis, CHECKS, type Checks, type Outcome } from "./analysis.js";
export { axisOf } from "./draw/axis.js";
export { type Case, titleOfLevel } from "./draw/cases.js";
export { renderPage, renderReport } from "./draw/page.js";
export { tellStory } from "./draw/story.js";
export { REPORT_STYLE } from "./draw/style.js";
export { checkTraceSize, readSource } from "./input/sources.js";
export { Detector, type OnlineChecks } from "./monitor/detector.js";
export { OnlineRules } from "./monitor/online-rules.js";
export { nameOf } from "./report/explain.js";
export { LEVELS } from "./report/levels.js";
export type { OpWindow } from "./report/report.js";
export type { Rule } from "./rules/rule.js";
export { startsSpans } from "./spans/formats.js";
export type { SpanSummary } from "./spans/reader.js";
export { readTail, type SplitSource, type Tail, type TailStart } from "./tail.js";
export { MODELS } from "./trace.js";
