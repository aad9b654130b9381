// For noclobber's own packages. Nothing here is stable.
export { audit } from "./audit/audit.js";
export type { AuditReport, Coverage, Loss, Suspect } from "./audit/report.js";
export { CLIENT_NAMES, type ClientName } from "./clients/client.js";
export type { Agent } from "./events.js";
export { type Clock, defaultParts, type GuardParts } from "./hooks/context.js";
export { findProjectRoot } from "./hooks/guard.js";
export { runHook } from "./hooks/hook.js";
export { describeAgent } from "./hooks/messages.js";
export { HOOK_FILE_NAME } from "./install/hook-files.js";
export {
  type ClientStatus,
  type InstallResult,
  install,
  installedHooks,
  readGuardStatus,
  uninstall,
} from "./install/install.js";
export { CLIENT_SETUPS } from "./install/setups.js";
export { type LogEntry, type LogEvent, readLog } from "./log.js";
export { LogFollower } from "./log-follower.js";
export { type RestoreResult, restoreCopy } from "./restore.js";
export type { NumberedLine } from "./rule/content.js";
export { judge, type RefusalReason, type Rule } from "./rule/rule.js";
export { defaultStoreFolder } from "./store/store.js";
