// Carries out one action, and says what the base should then hold.
import { Metered } from "../bytes.js";
import { type Action, otherThan, parentOf, type SideName } from "../plan/trees.js";
import type { FileEntry, Seen } from "../side.js";
import type { BaseChange, BaseFile, BaseItem } from "../state.js";
import type { Trees } from "./identify.js";
import type { PassSetup } from "./setup.js";
import { type FileNode, type Node, spellingOn } from "./survey.js";

function trusted({ token, isSettled }: FileEntry): string | null {
  return isSettled ? token : null;
}

function seen({ entry, hash }: FileNode): Seen {
  return { ...entry, hash };
}

/** The base for a file that both sides hold alike. */
export function agreed(local: FileNode, remote: FileNode): BaseFile {
  const { hash, executable = false, entry } = local;
  return { kind: "file", hash, size: entry.size, executable, local: trusted(entry), remote: trusted(remote.entry) };
}

export class Executor {
  readonly #setup: PassSetup;
  readonly #trees: Trees;

  constructor(setup: PassSetup, trees: Trees) {
    this.#setup = setup;
    this.#trees = trees;
  }

  /** `onBytes` may throw, to stop a transfer. */
  async perform(action: Action, onBytes: (count: number) => void): Promise<BaseChange[]> {
    const { path } = action;
    if (!("side" in action)) return [[path, action.type === "forget" ? null : this.#agreedAt(path)]];
    const { side: name } = action;
    const side = this.#setup.sides[name];
    switch (action.type) {
      case "copy":
        return [[path, await this.#copy(name, path, onBytes)]];
      case "delete":
        if (!action.survives) await this.#keepRemote(name, path, onBytes);
        await side.remove(seen(this.#file(name, path)));
        return [[path, null]];
      case "move": {
        const source = this.#file(otherThan(name), action.to);
        const token = await side.move(this.#file(name, path).entry, this.#spelling(name, action.to));
        const executable = this.#file(name, path).executable ?? false;
        return [
          [path, null],
          [action.to, { ...agreed(source, source), executable, [name]: token }],
        ];
      }
      case "conflict":
        await this.#setAside(name, path, action.to, onBytes);
        return [[path, null]];
      case "chmod":
        await side.setExecutable?.(this.#file(name, path).entry, action.executable);
        return [[path, { ...(this.#agreedAt(path) as BaseFile), executable: action.executable, [name]: null }]];
      case "make_folder":
        await side.makeFolder(this.#spelling(name, path));
        return [[path, { kind: "folder" }]];
      case "remove_folder":
        await side.removeFolder(this.#node(name, path).entry.name);
        return [[path, null]];
    }
  }

  #node(side: SideName, path: string): Node {
    return this.#trees[side].get(path) as Node;
  }

  #file(side: SideName, path: string): FileNode {
    return this.#node(side, path) as FileNode;
  }

  #agreedAt(path: string): BaseItem {
    const local = this.#node("local", path);
    return local.kind === "folder" ? { kind: "folder" } : agreed(local, this.#file("remote", path));
  }

  #spelling(side: SideName, path: string): string {
    return spellingOn(this.#trees[side], this.#node(otherThan(side), path).entry.name);
  }

  #read(side: SideName, { entry }: FileNode, onBytes: (count: number) => void): Metered {
    return new Metered(this.#setup.sides[side].read(entry), entry, onBytes);
  }

  /** The local side keeps its own old files. Those of the remote it is given, so that one place has them all. */
  async #keepRemote(side: SideName, path: string, onBytes: (count: number) => void): Promise<void> {
    if (side !== "remote" || !this.#setup.keepsVersions) return;
    const file = this.#file(side, path);
    const name = spellingOn(this.#trees.local, file.entry.name);
    await this.#setup.sides.local.keep?.(
      name,
      this.#read(side, file, () => onBytes(0)),
      file.entry,
    );
  }

  async #copy(to: SideName, path: string, onBytes: (count: number) => void): Promise<BaseFile> {
    const { sides, abilities } = this.#setup;
    const source = this.#file(otherThan(to), path);
    const old = this.#trees[to].has(path) ? seen(this.#file(to, path)) : null;
    if (old !== null) await this.#keepRemote(to, path, onBytes);
    const bytes = this.#read(otherThan(to), source, onBytes);
    const like = abilities[otherThan(to)].hasModes ? source.entry : { ...source.entry, mode: old?.mode };
    const token = await sides[to].write(this.#spelling(to, path), bytes, like, old);
    return { ...agreed(source, source), hash: bytes.hash, [to]: token };
  }

  async #setAside(name: SideName, path: string, to: string, onBytes: (count: number) => void): Promise<void> {
    const side = this.#setup.sides[name];
    const file = this.#file(name, path);
    const folder = parentOf(file.entry.name);
    const copy = folder + to.slice(parentOf(to).length);
    if (this.#setup.abilities[name].canMove) {
      await side.move(file.entry, copy);
      return;
    }
    const bytes = this.#read(name, file, () => onBytes(0));
    await side.write(copy, bytes, file.entry, null);
    await side.remove({ ...file.entry, hash: bytes.hash });
  }
}
