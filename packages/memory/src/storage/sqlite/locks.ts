// SQLite's locks are POSIX locks, which a process loses as soon as it closes any descriptor of the file. So it loses them
// when it reads or copies the store's folder, as an agent's grep tool does. Another process then believes that it is
// alone, and deletes the log when it closes. SQLite does not notice, and goes on committing to the deleted file.
import { closeSync, openSync, readdirSync, readlinkSync, readSync, statSync } from "node:fs";
import { NoclobberError } from "../../errors.js";

const fdinfoBuffer = Buffer.alloc(256);

function inodeOf(file: string): bigint | undefined {
  return statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;
}

function emptyOnError<Item>(list: () => Item[]): Item[] {
  try {
    return list();
  } catch {
    return [];
  }
}

/** This process's descriptors, each with the path that it is open on. The list is empty except on Linux. */
function openFiles(): { descriptor: string; path: string }[] {
  return emptyOnError(() => readdirSync("/proc/self/fd")).flatMap((descriptor) =>
    emptyOnError(() => [{ descriptor, path: readlinkSync(`/proc/self/fd/${descriptor}`) }]),
  );
}

/**
 * Whether a descriptor holds a lock. `fdinfo` is open on its entry in /proc/self/fdinfo, which has a line for each
 * lock.
 */
function holdsLock(fdinfo: number): boolean {
  try {
    return fdinfoBuffer.subarray(0, readSync(fdinfo, fdinfoBuffer, 0, fdinfoBuffer.length, 0)).includes("lock:");
  } catch {
    // The descriptor has been closed.
    return false;
  }
}

/** Notes the log and the locks that this process has for a database in WAL mode, to tell later if it still has them. */
export class LockCheck {
  readonly #log: { path: string; inode: bigint | undefined }[];
  readonly #locks: number[] = [];

  /** `file` is a real path, and a connection has read from it. */
  constructor(file: string) {
    const index = `${file}-shm`;
    const files = openFiles();
    const isOpen = (wanted: string): boolean => files.some(({ path }) => path === wanted);
    // All connections of a process share one index of the log, for as long as any of them is open.
    if (isOpen(`${index} (deleted)`) && !isOpen(index))
      throw new NoclobberError(
        "cannot_access",
        `The log of ${file} was replaced, and another thread or library in this process still has the old one open. Close the store there, and try again.`,
      );
    this.#log = [`${file}-wal`, index].map((path) => ({ path, inode: inodeOf(path) }));
    for (const { descriptor } of files.filter(({ path }) => path === file || path === index)) {
      // Another thread may have closed it by now.
      const [fdinfo] = emptyOnError(() => [openSync(`/proc/self/fdinfo/${descriptor}`, "r")]);
      if (fdinfo === undefined) continue;
      if (holdsLock(fdinfo)) this.#locks.push(fdinfo);
      else closeSync(fdinfo);
    }
  }

  /** Whether a lock that was held at first is gone. It is always false where the system does not show locks. */
  get hasLostLocks(): boolean {
    return !this.#locks.every(holdsLock);
  }

  /** While the locks are held, no other process replaces the log. A write also looks whether someone has deleted it. */
  isIntact(isWrite: boolean): boolean {
    if (this.hasLostLocks) return false;
    if (this.#locks.length > 0 && !isWrite) return true;
    return this.#log.every(({ path, inode }) => inodeOf(path) === inode);
  }

  close(): void {
    for (const fdinfo of this.#locks) closeSync(fdinfo);
  }
}
