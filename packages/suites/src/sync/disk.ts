// Reads, edits and syncs real folders. The clients' folders and one called `remote` lie side by side in `parent`.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { folder, type Report } from "@noclobber/sync";
import { createEngine } from "@noclobber/sync/internal";
import { runOnePass } from "./clients.js";
import type { Texts } from "./edits.js";

export function readTexts(root: string, from = root): Texts {
  const children = readdirSync(from, { withFileTypes: true }).filter(({ name }) => name !== ".noclobber");
  return new Map(
    children.flatMap((child): [string, string][] => {
      const path = join(from, child.name);
      return child.isDirectory() ? [...readTexts(root, path)] : [[relative(root, path), readFileSync(path, "utf8")]];
    }),
  );
}

/** Saves files in a folder. A body of null deletes a file, or a folder and all in it. */
export function saveTexts(root: string, saves: Iterable<readonly [string, string | null]>): void {
  mkdirSync(root, { recursive: true });
  for (const [name, body] of saves) {
    const path = join(root, name);
    if (body === null) {
      rmSync(path, { recursive: true, force: true });
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, body);
    }
  }
}

/** The engine of the client `name`. */
export function createDiskEngine(parent: string, name: string): ReturnType<typeof createEngine> {
  mkdirSync(join(parent, name), { recursive: true });
  return createEngine({ local: join(parent, name), remote: folder(join(parent, "remote")) });
}

export function syncOnDisk(parent: string, name: string, merges = false): Promise<Report> {
  return runOnePass({ ...createDiskEngine(parent, name), merges });
}
