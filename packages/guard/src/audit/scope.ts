// Which sessions and files an audit of one folder covers.
import type { Stats } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { isWithin, lstatIfExists, realPath } from "../disk.js";
import { findRepositoryRoot, gitPath } from "../git.js";

const MAX_CACHED_PATHS = 50_000;

export class AuditScope {
  /** The real path of the folder. */
  readonly folder: string;
  readonly #project: string;
  readonly #claudeProjects: string;
  readonly #realPaths = new Map<string, string>();

  constructor(folder: string, claudeProjects: string) {
    this.folder = this.realPath(folder);
    this.#project = findRepositoryRoot(this.folder) ?? this.folder;
    this.#claudeProjects = this.realPath(claudeProjects);
  }

  /** Links are followed as they are today. A path that the disk cannot resolve stays as it is. */
  realPath(path: string): string {
    let real = this.#realPaths.get(path);
    if (real !== undefined) return real;
    try {
      real = realPath(path);
    } catch {
      real = path;
    }
    if (this.#realPaths.size > MAX_CACHED_PATHS) this.#realPaths.clear();
    this.#realPaths.set(path, real);
    return real;
  }

  /** The real path if it is known already. Most words of a command name no file, and are not worth asking the disk. */
  cachedRealPath(path: string): string {
    return this.#realPaths.get(path) ?? path;
  }

  /** What the disk has at a path today, if it can be asked. */
  tryLstat(path: string): Stats | undefined {
    try {
      return lstatIfExists(path);
    } catch {
      return undefined;
    }
  }

  /** A session can reach the folder from anywhere in its repository, or from a folder above. */
  mayReach(cwd: string): boolean {
    if (!isAbsolute(cwd)) return false;
    const real = this.realPath(cwd);
    return isWithin(this.#project, real) || isWithin(real, this.folder);
  }

  contains(path: string): boolean {
    return isWithin(this.folder, path);
  }

  /** Claude Code's notes about a project lie outside it, and all its sessions there share them. */
  isClaudeMemory(path: string): boolean {
    return isWithin(this.#claudeProjects, path) && relative(this.#claudeProjects, path).split(sep)[1] === "memory";
  }

  /** A path as reports give it: relative to the folder, unless it lies outside. */
  reportedPath(path: string): string {
    return this.contains(path) ? gitPath(this.folder, path) : path;
  }
}
