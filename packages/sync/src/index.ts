export type { PassOptions } from "./engine.js";
export { type FolderOptions, folder, s3, webdav } from "./remotes.js";
export type { Progress, Report } from "./report.js";
export type { S3Options } from "./sides/s3.js";
export type { WebdavOptions } from "./sides/webdav.js";
export { openSync, type Remote, type Sync, type SyncOptions } from "./sync.js";
export { listVersions, restoreVersion, type Version } from "./versions.js";
export type { Watcher, WatchOptions } from "./watch.js";
