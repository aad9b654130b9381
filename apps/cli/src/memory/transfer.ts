// `memory import`, `export` and `backup`.

import { existsSync, realpathSync } from "node:fs";
import { chmod, copyFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Writable } from "node:stream";
import { failedWith, NoclobberError } from "@noclobber/errors";
import { type ImportOptions, type Memory, openMemory } from "@noclobber/memory";
import { fileError } from "@noclobber/memory/internal";
import { escapeControls, pluralize } from "@noclobber/text";
import { escapeKeepingLayout } from "../terminal/format.js";
import { isSqliteFile } from "./find-store.js";
import { exportNotes } from "./notes/export.js";
import { type Subcommand, withProgress } from "./subcommand.js";

/** Imports from a copy of the backup, since opening a backup of an older format would migrate it. */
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

export const importStore: Subcommand<[file: string]> = async (memory, [file], { overwrite }) => {
  const document = await withProgress("importing", (progress) => {
    const options = { ...progress, overwrite };
    if (file === "-") return memory.import(process.stdin, options);
    return isSqliteFile(file) ? importBackup(memory, file, options) : memory.import(file, options);
  });
  return { document, lines: [`Imported ${pluralize(document.keys, "key")}.`] };
};

async function exportToStdout(memory: Memory, entriesOnly: boolean | undefined): Promise<void> {
  // JSON leaves some control characters as they are, which a terminal would obey.
  const escaped = new Writable({
    decodeStrings: false,
    write: (text: string, _encoding, done) => process.stdout.write(escapeKeepingLayout(text), done),
  });
  // A failed write also rejects the export, and is handled there.
  escaped.on("error", () => {});
  try {
    await memory.export(escaped, { entriesOnly });
  } catch (error) {
    // A reader such as `head` may leave early.
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    if (!failedWith(cause, "EPIPE")) throw error;
  }
}

export const exportStore: Subcommand<[file?: string]> = async (memory, [file = "-"], flags) => {
  const { entriesOnly, json, markdown } = flags;
  if (markdown !== undefined) {
    if (file !== "-") throw new NoclobberError("bad_usage", "Name a file, or give --markdown, but not both.");
    return exportNotes(memory, markdown, flags);
  }
  if (file !== "-") {
    await withProgress("exporting", (options) => memory.export(file, { ...options, entriesOnly }));
    return { document: { file }, lines: [escapeControls(`Exported to ${file}.`)] };
  }
  if (json)
    throw new NoclobberError(
      "bad_usage",
      "An export is JSON Lines, not one document. Name a file, or leave --json out.",
    );
  await exportToStdout(memory, entriesOnly);
  return null;
};

export const backup: Subcommand<[file: string]> = async (memory, [file]) => {
  await withProgress("copying", (options) => memory.backup(file, options));
  return { document: { file }, lines: [escapeControls(`Copied the store to ${file}.`)] };
};
