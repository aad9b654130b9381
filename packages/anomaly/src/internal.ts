// What the CLI, the docs site and the suites need, and users do not. Unstable: any release may change it.
export { Analysis, type AnalysisResult, CHECKS, type Checks } from "./analysis.js";
export { axisOf } from "./draw/axis.js";
export { type Case, titleOfLevel } from "./draw/cases.js";
export { renderPage, renderReport } from "./draw/page.js";
export { tellStory } from "./draw/story.js";
export { REPORT_STYLE } from "./draw/style.js";
export { checkTraceSize, readSource } from "./input/sources.js";
export { type OnlineChecks, OnlineDetector } from "./monitor/detector.js";
export { OnlineRules } from "./monitor/online-rules.js";
export { describeOp } from "./report/explain.js";
export { LEVELS } from "./report/levels.js";
export type { OpWindow } from "./report/report.js";
export type { Rule } from "./rules/rule.js";
export { isSpanRecord } from "./spans/formats.js";
export type { SpanSummary } from "./spans/reader.js";
export { readTail, type SplitSource, type Tail, type TailStart } from "./tail.js";
export { MODELS } from "./trace.js";
