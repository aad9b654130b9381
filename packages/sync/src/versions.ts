// Lists, compares and restores the versions that sync has kept of the files that it replaced or deleted.
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { collectBytes, hashOf } from "./bytes.js";
import { isOpenDatabase } from "./databases.js";
import { NoclobberError, toUserError } from "./errors.js";
import { changeManually } from "./manual-changes.js";
import { restrictMode } from "./modes.js";
import { MAX_MERGED_BYTES } from "./pass/text-reader.js";
import { selectByPath } from "./selection.js";
import type { Bytes, FileEntry } from "./side.js";
import { type FolderSide, requireFolder } from "./sides/folder/folder.js";
import { fileEntry, listFolder } from "./sides/folder/list.js";
import { readFile } from "./sides/folder/read.js";
import { batchTime, VERSIONS, versionId } from "./sides/folder/version-store.js";
import { decodeText } from "./text/decode.js";

/** A file that a sync replaced or deleted. */
export interface Version {
  id: string;
  path: string;
  size: number;
  kept_at: string;
}

type KeptFile = Version & { entry: FileEntry };

function listKeptFiles(root: string): KeptFile[] {
  if (lstatSync(join(root, VERSIONS), { throwIfNoEntry: false }) === undefined) return [];
  const files = listFolder(join(root, VERSIONS), () => true).filter((entry) => entry.kind === "file");
  return files
    .flatMap((entry) => {
      const [batch = "", ...names] = entry.name.split("/");
      const time = batchTime(batch);
      if (time === null || names.length === 0) return [];
      return [
        {
          id: versionId(entry.name),
          path: names.join("/"),
          size: entry.size,
          kept_at: new Date(time).toISOString(),
          entry,
        },
      ];
    })
    .sort((a, b) => b.entry.name.localeCompare(a.entry.name));
}

/** The kept versions of a synced folder, newest first: all, or those at or under `path`, from that folder or the working one. */
export async function listVersions(local: string, path = ""): Promise<Version[]> {
  try {
    const root = requireFolder(local);
    const selected = selectByPath(listKeptFiles(root), root, path, (version) => [version.path]);
    return selected.map(({ entry: _, ...version }) => version);
  } catch (error) {
    throw toUserError(error);
  }
}

function findVersion(versions: readonly KeptFile[], id: string): KeptFile {
  const found = versions.find((version) => version.id === id);
  if (found === undefined)
    throw new NoclobberError(
      "unknown_version",
      `There is no kept version ${JSON.stringify(id)}. List the versions to see their ids.`,
    );
  return found;
}

/** The file that is at a path now, if there is one. */
function currentFile(root: string, path: string): FileEntry | undefined {
  const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
  if (stats !== undefined && !stats.isFile())
    throw new NoclobberError("io_error", `Something other than a file is at ${path}. Move it away first.`);
  if (isOpenDatabase(join(root, path), existsSync))
    throw new NoclobberError("io_error", `${path} is a SQLite database in use. Close its programs first.`);
  return stats && fileEntry(path, stats);
}

/** The bytes of a kept version. */
export async function* readVersion(local: string, id: string): AsyncGenerator<Uint8Array> {
  try {
    const root = requireFolder(local);
    yield* readFile(join(root, VERSIONS), findVersion(listKeptFiles(root), id).entry);
  } catch (error) {
    throw toUserError(error);
  }
}

/** A unified diff from a kept version to the file as it is now. It is empty if they are equal. */
export async function diffVersion(local: string, id: string): Promise<{ version: Version; diff: string }> {
  try {
    const root = requireFolder(local);
    const { entry, ...version } = findVersion(listKeptFiles(root), id);
    const current = currentFile(root, version.path);
    const readKept = (): Bytes => readFile(join(root, VERSIONS), entry);
    const readCurrent = (): Bytes => (current === undefined ? [] : readFile(root, current));
    if (current?.size === entry.size && (await hashOf(readKept())) === (await hashOf(readCurrent())))
      return { version, diff: "" };
    const isSmallEnough = Math.max(entry.size, current?.size ?? 0) <= MAX_MERGED_BYTES;
    const before = isSmallEnough ? decodeText(await collectBytes(readKept())) : null;
    const after = isSmallEnough ? decodeText(await collectBytes(readCurrent())) : null;
    const { unifiedDiff } = await import("./text/diff.js");
    return { version, diff: unifiedDiff(version.path, before, after, current === undefined) };
  } catch (error) {
    throw toUserError(error);
  }
}

async function restore(
  root: string,
  side: FolderSide,
  { entry, ...version }: KeptFile,
  newest: KeptFile,
): Promise<void> {
  const current = currentFile(root, version.path);
  // The file may have been made private since this version was kept, so the restored one is no more open than the
  // latest.
  const mode = restrictMode("file", entry.mode ?? 0o600, (current ?? newest.entry).mode);
  const old = current === undefined ? null : { ...current, hash: await hashOf(side.read(current)) };
  await side.write(version.path, readFile(join(root, VERSIONS), entry), { ...entry, mode }, old);
}

/** Puts a kept version back at its path. What is there now is kept as a version too. The next pass spreads it. */
export async function restoreVersion(local: string, id: string): Promise<Version> {
  try {
    const root = requireFolder(local);
    const versions = listKeptFiles(root);
    const found = findVersion(versions, id);
    const { entry: _, ...version } = found;
    await changeManually(root, async (side, markAsIntended) => {
      await restore(root, side, found, versions.find(({ path }) => path === found.path) ?? found);
      markAsIntended(found.path);
    });
    return version;
  } catch (error) {
    throw toUserError(error);
  }
}
