// A lease gives one agent a file to itself, from the hook before a call to the hook after it.
//
// It is a folder that holds one file, which is named after the holder. Renaming a folder succeeds only onto a
// missing or empty one, so one taker wins. Removing the holder's file by its name can never end a later holder's lease.
import { mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { failedWith } from "@noclobber/errors";
import { unlessMissing } from "@noclobber/files";
import { digest } from "../disk.js";
import type { Agent } from "../events.js";
import { listFolder, temporaryPath, withParentFolder } from "./store.js";

export interface Lease {
  /** Unique to this lease, and fit to be a file's name. It starts with the id of the process that took it. */
  readonly token: string;
  readonly agent: Agent;
  readonly call: string;
  readonly since: number;
  readonly until: number;
}

export interface Leases {
  /** Takes the lease on a file. If another is in the way, expired or not, it returns that one instead. */
  take(path: string, lease: Lease): Lease | undefined;
  holderOf(path: string): Lease | undefined;
  /** Ends this lease, if it is still the file's. */
  release(path: string, lease: Lease): void;
}

/** Each failed attempt means that another hook took the lease and let it go, so this many are a fault of the disk. */
const MAX_ATTEMPTS = 100;

export function folderLeases(folder: string): Leases {
  const folderFor = (path: string): string => join(folder, "leases", digest(path));
  const holderOf = (path: string): Lease | undefined => {
    const [token] = listFolder(folderFor(path));
    if (token === undefined) return undefined;
    const text = unlessMissing(() => readFileSync(join(folderFor(path), token), "utf8"));
    return text === undefined ? undefined : parseLease(token, text);
  };
  return {
    holderOf,
    take(path, lease) {
      const target = folderFor(path);
      for (let attempt = 1; ; attempt++) {
        const holder = holderOf(path);
        if (holder) return holder;
        const temporary = temporaryPath(folder);
        try {
          mkdirSync(temporary, { recursive: true, mode: 0o700 });
          writeFileSync(join(temporary, lease.token), JSON.stringify(lease), { mode: 0o600 });
          withParentFolder(target, () => renameSync(temporary, target));
          return undefined;
        } catch (error) {
          rmSync(temporary, { recursive: true, force: true });
          if (!failedWith(error, "ENOTEMPTY", "EEXIST", "EPERM") || attempt === MAX_ATTEMPTS) throw error;
          // Windows cannot rename onto a folder, even an empty one.
          removeIfEmpty(target);
        }
      }
    },
    release(path, { token }) {
      unlessMissing(() => unlinkSync(join(folderFor(path), token)));
      removeIfEmpty(folderFor(path));
    },
  };
}

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch (error) {
    if (!failedWith(error, "ENOENT", "ENOTEMPTY", "EEXIST")) throw error;
  }
}

/** A damaged lease counts as an expired one. */
function parseLease(token: string, text: string): Lease {
  try {
    const lease = JSON.parse(text) as Lease;
    if (typeof lease.until === "number" && typeof lease.agent.session === "string") return { ...lease, token };
  } catch {}
  return { token, agent: { client: "", session: "" }, call: "", since: 0, until: 0 };
}
