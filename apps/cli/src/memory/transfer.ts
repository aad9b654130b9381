// `memory import`, `export` and `backup`.
import { existsSync, realpathSync } from "node:fs";
import { chmod, copyFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NoclobberError } from "@noclobber/errors";
import { type ImportOptions, type Memory, openMemory } from "@noclobber/memory";
import { fileError } from "@noclobber/memory/internal";
import { escapeControls, pluralize } from "@noclobber/text";
import type { Action } from "./answer.js";
import { exportNotes } from "./notes/export.js";
import { withProgress } from "./progress.js";
import { isSqliteFile } from "./store.js";

/** It reads a copy, since opening a backup of an older format would migrate it. */
async function importBackup(memory: Memory, file: string, options: ImportOptions): Promise<{ keys: number }> {
  if (existsSync(`${realpathSync(file)}-wal`))
    throw new NoclobberError(
      "invalid_import",
      `Nothing was imported: ${file} is a store that is in use, or was not closed. Run noclobber memory backup on it, and import that.`,
    );
  const folder = await mkdtemp(join(tmpdir(), "noclobber-"));
  try {
    const copy = join(folder, "backup.db");
    const exported = join(folder, "backup.jsonl");
    await copyFile(file, copy).catch((error) => Promise.reject(fileError(error, file)));
    await chmod(copy, 0o600);
    try {
      const source = await openMemory(copy, { create: false });
      await source.export(exported).finally(() => source.close());
    } catch (error) {
      if (error instanceof Error) error.message = error.message.replaceAll(copy, file);
      throw error;
    }
    return await memory.import(exported, options);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export const load: Action = async (memory, [file], { overwrite }) => {
  const record = await withProgress("importing", (progress) => {
    const options = { ...progress, overwrite };
    if (file === "-") return memory.import(process.stdin, options);
    return isSqliteFile(file) ? importBackup(memory, file, options) : memory.import(file, options);
  });
  return { record, lines: [`Imported ${pluralize(record.keys, "key")}.`] };
};

export const save: Action = async (memory, [file = "-"], flags) => {
  const { entriesOnly, json, markdown } = flags;
  if (markdown !== undefined) {
    if (file !== "-") throw new NoclobberError("bad_usage", "Name a file, or give --markdown, but not both.");
    return exportNotes(memory, markdown, flags);
  }
  if (file !== "-") {
    await withProgress("exporting", (options) => memory.export(file, { ...options, entriesOnly }));
    return { record: { file }, lines: [escapeControls(`Exported to ${file}.`)] };
  }
  if (json)
    throw new NoclobberError(
      "bad_usage",
      "An export is JSON Lines, not one document. Name a file, or leave --json out.",
    );
  // JSON leaves some control characters as they are, which a terminal would obey.
  const escaping = {
    write: (text: string, done: (error?: Error | null) => void) =>
      process.stdout.write(text.split("\n").map(escapeControls).join("\n"), done),
  };
  await memory
    .export(escaping as typeof process.stdout, { entriesOnly })
    .catch((error) => (error.cause ?? error).code === "EPIPE" || Promise.reject(error));
  return null;
};

export const backup: Action = async (memory, [file]) => {
  await withProgress("copying", (options) => memory.backup(file, options));
  return { record: { file }, lines: [escapeControls(`Copied the store to ${file}.`)] };
};
