// For this project's own drivers, adapters and suites. Unstable: any release may change it.
export { foldCase, type Query, spaceWords } from "@noclobber/epoch-index/internal";
export { commit } from "./commit/commit.js";
export { commitUnknown } from "./commit/in-doubt.js";
export { diskFull, fileError, invalidValue, NoclobberError, storeClosed, storeLocked, storeMissing } from "./errors.js";
export { optionsKeepingExpiry } from "./expiry.js";
export { type RestoredVersion, readLog, restoreVersion, undo } from "./history/commands.js";
export type { LoggedChange, LoggedCommit, LogOptions, LogPage } from "./history/log.js";
export { toRetraction, type Undo, type UndoneOp, type UndoOptions } from "./history/retract.js";
export type { UndoTarget } from "./history/selection.js";
export { storeOf } from "./identity.js";
export { keyBounds, type Range, TOOL_PREFIX } from "./keys.js";
export { type Batch, finalVersions, headAfter } from "./model/batch.js";
export { differenceOf } from "./model/difference.js";
export { activeVectors, type Head, type VectorGeneration } from "./model/head.js";
export { canonicalHash } from "./model/idempotency.js";
export { extractKeywords } from "./model/keywords.js";
export { matchingLine } from "./model/matching.js";
export type { ReadSet } from "./model/read-set.js";
export { batchesOf, searchedText } from "./model/version.js";
export { WriteSetBuilder } from "./model/write-set.js";
export { openWithSeams } from "./open.js";
export { checkScopeFlag, type NamedStore, openNamed, type StoreFlags } from "./open-named.js";
export { DEFAULT_SCOPE, scopeTag } from "./scopes.js";
export { endpointEmbedder } from "./search/endpoint.js";
export { fromSegment, toSegment } from "./segments.js";
export type { ReadSet as SessionReadSet } from "./session/read-set.js";
export { asSessionRunner, SessionRunner } from "./session/session.js";
export type { SessionSeams, Write } from "./session/step.js";
export { isSmallRange } from "./storage/entries.js";
export { ADD_SCOPE, type HeadRow, headFromRow, SELECT_HEAD } from "./storage/head.js";
export type * from "./storage/port.js";
export { done, type Program, runProgram, waitFor } from "./storage/program.js";
export { createStore, FORMAT, migrate, notMigrated, readFormat } from "./storage/schema.js";
export { countRows, deleteRows, expandTables } from "./storage/sql.js";
export { unindexedRow } from "./storage/unindexed.js";
export { vectorRows, vectorTable } from "./storage/vectors.js";
export { versionsById } from "./storage/versions.js";
export type { Seams } from "./store.js";
export {
  checkTokenOptions,
  createToken,
  findToken,
  listTokens,
  looksLikeToken,
  requiresToken,
  revokeToken,
  type Token,
  validTokenIds,
  withCommitCheck,
} from "./tokens/tokens.js";
export { latestVersion } from "./transaction/begin.js";
export { appendToField, noteShown, putListChange } from "./transaction/on-behalf.js";
export { createFile } from "./transfer/files.js";
export { MAX_VALUE_BYTES, parseExactly } from "./values.js";
