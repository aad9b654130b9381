import {
  closeSync,
  fsync,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { promisify } from "node:util";

/** The system calls that change a folder. Tests replace them to inject kills, faults and saves at the worst moment. */
export interface Disk {
  append(file: number, bytes: Uint8Array): void;
  /** Makes a file's bytes, or a folder's names, durable. */
  flush(path: string): Promise<void>;
  link(from: string, to: string): void;
  rename(from: string, to: string): void;
  unlink(path: string): void;
  mkdir(path: string, mode?: number): void;
  rmdir(path: string): void;
}

const fsyncAsync = promisify(fsync);

// Synchronous calls are several times quicker on small files.
export const DISK: Disk = {
  append: writeFileSync,
  async flush(path) {
    // Windows flushes only what is open for writing.
    const file = openSync(path, process.platform === "win32" ? "r+" : "r");
    await fsyncAsync(file).finally(() => closeSync(file));
  },
  link: linkSync,
  rename: renameSync,
  unlink: unlinkSync,
  mkdir: mkdirSync,
  rmdir: rmdirSync,
};
