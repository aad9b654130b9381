// Copies a store or a scope to a new SQLite file: page by page where the driver can, and otherwise through an export.
import { PassThrough } from "node:stream";
import { checkOptions, failedWith } from "@noclobber/errors";
import { DEFAULT_SCOPE } from "../scopes.js";
import { openSqlite } from "../storage/sqlite/driver.js";
import { Store } from "../store.js";
import { LONG_RULES, type LongOptions } from "../upkeep/progress.js";
import { exportStore } from "./export.js";
import { createFile } from "./files.js";
import { importStore } from "./import.js";

async function copyThroughExport(store: Store, file: string, options: LongOptions): Promise<void> {
  const driver = await openSqlite(file, { create: true, lockTimeout: 0 });
  const copy = Store.open(driver, { embedder: null, agent: null, lockTimeout: 0, seams: {} });
  const pipe = new PassThrough();
  try {
    const [exported, imported] = await Promise.allSettled([
      exportStore(store, pipe, options).finally(() => pipe.end()),
      importStore(copy, pipe, { signal: options.signal }).finally(() => pipe.destroy()),
    ]);
    // Either one's failure ends the other. The export's is the cause, unless it is only the broken pipe.
    const isBrokenPipe = exported.status === "rejected" && failedWith(exported.reason, "ERR_STREAM_DESTROYED");
    for (const outcome of isBrokenPipe ? [imported] : [exported, imported])
      if (outcome.status === "rejected") throw outcome.reason;
  } finally {
    await copy.close();
  }
}

export async function backup(store: Store, file: string, options: LongOptions): Promise<void> {
  checkOptions("backup()", options, LONG_RULES);
  const copyFile = store.scope === DEFAULT_SCOPE ? store.driver.copyTo : undefined;
  const copy = (temporary: string): Promise<void> =>
    copyFile?.(temporary, options) ?? copyThroughExport(store, temporary, options);
  await createFile(file, copy, store.driver.file ?? null);
}
