// A lease gives one agent a file to itself, from the hook before a call to the hook after it.
//
// The leases on a file are a folder, with one file for each, named after its token. Renaming a folder succeeds only
// onto a missing or empty one, so one first taker wins. Removing a lease's file by its name can never end another lease.
// A taker that may share with the holders adds its file to their folder, and then checks that no rival got there first.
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
  /**
   * Takes a lease on a file. If another is in the way, expired or not, it returns that one instead. Those that
   * `canShareWith` accepts are not in the way.
   */
  take(path: string, lease: Lease, canShareWith?: (holder: Lease) => boolean): Lease | undefined;
  holdersOf(path: string): Lease[];
  /** Ends this lease, if it is still the file's. */
  release(path: string, lease: Lease): void;
}

/** Each failed attempt means that another hook took the lease and let it go, so this many are a fault of the disk. */
const MAX_ATTEMPTS = 100;

export function folderLeases(folder: string): Leases {
  const folderFor = (path: string): string => join(folder, "leases", digest(path));

  function holdersOf(path: string): Lease[] {
    return listFolder(folderFor(path)).flatMap((token) => {
      const text = unlessMissing(() => readFileSync(join(folderFor(path), token), "utf8"));
      return text === undefined ? [] : parseLease(token, text);
    });
  }

  function release(path: string, { token }: Lease): void {
    unlessMissing(() => unlinkSync(join(folderFor(path), token)));
    removeIfEmpty(folderFor(path));
  }

  function take(path: string, lease: Lease, canShareWith = (_holder: Lease): boolean => false): Lease | undefined {
    const target = folderFor(path);
    const isInTheWay = (holder: Lease): boolean => !canShareWith(holder);
    for (let attempt = 1; ; attempt++) {
      const holders = holdersOf(path);
      if (holders.some(isInTheWay)) return holders.find(isInTheWay);
      const temporary = temporaryPath(folder);
      try {
        mkdirSync(temporary, { recursive: true, mode: 0o700 });
        writeFileSync(join(temporary, lease.token), JSON.stringify(lease), { mode: 0o600 });
        if (holders.length === 0) {
          withParentFolder(target, () => renameSync(temporary, target));
          return undefined;
        }
        renameSync(join(temporary, lease.token), join(target, lease.token));
        rmdirSync(temporary);
      } catch (error) {
        rmSync(temporary, { recursive: true, force: true });
        if (!failedWith(error, "ENOTEMPTY", "EEXIST", "EPERM", "ENOENT") || attempt === MAX_ATTEMPTS) throw error;
        // Windows cannot rename onto a folder, even an empty one.
        removeIfEmpty(target);
        continue;
      }
      // The leases that this one meant to join may have ended meanwhile, and the folder may be a rival's by now.
      const rival = holdersOf(path).find(isInTheWay);
      if (rival) release(path, lease);
      return rival;
    }
  }

  return { take, holdersOf, release };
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
