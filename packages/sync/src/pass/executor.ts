// Carries out one action, and says what the base should then hold.
import { failedWith } from "@noclobber/errors";
import { HashingStream, hashOf } from "../bytes.js";
import { isExecutable, type Modes, restrictMode, restrictToAll } from "../modes.js";
import { withoutConflictMark } from "../plan/names.js";
import { type Action, otherSide, parentOf, type SideName } from "../plan/trees.js";
import { type FileEntry, type HashedFile, trustedToken } from "../side.js";
import type { BaseChange, BaseFile, BaseItem } from "../state.js";
import { decodeText } from "../text/decode.js";
import type { History } from "../text/history.js";
import type { TextChanges } from "../text/store.js";
import { conflictCopyModes, modeAfterMove } from "./inherited-modes.js";
import type { Merge } from "./merges.js";
import { modesOf, wantedMode } from "./permissions.js";
import type { RoundPlan } from "./plan-round.js";
import type { PassSetup } from "./setup.js";
import type { TextReader } from "./text-reader.js";
import { type FileNode, spellNameOn, type TreeNode, type Trees } from "./tree.js";

function toHashedFile({ entry, hash }: FileNode): HashedFile {
  return { ...entry, hash };
}

const CLEAR_HISTORIES: TextChanges = { histories: { local: null, remote: null } };

/** The base's record of a file that both sides hold with the same bytes. */
export function baseFileFor(local: FileNode, remote: FileNode): BaseFile {
  const { hash, executable = false, entry } = local;
  const tokens = { local: trustedToken(entry), remote: trustedToken(remote.entry) };
  return { kind: "file", hash, size: entry.size, executable, ...tokens, modes: modesOf(local, remote) };
}

export class Executor {
  readonly #setup: PassSetup;
  readonly #trees: Trees;
  readonly #texts: TextReader;
  readonly #merges: ReadonlyMap<string, Merge>;
  readonly #conflictCopyModes: Partial<Record<SideName, Map<string, number>>> = {};

  constructor(setup: PassSetup, { trees, texts, merges }: RoundPlan) {
    this.#setup = setup;
    this.#trees = trees;
    this.#texts = texts;
    this.#merges = merges;
  }

  /** Carries out an action, and returns the changes to the base. `onBytes` may throw to stop a transfer. */
  async perform(action: Action, onBytes: (count: number) => void): Promise<BaseChange[]> {
    const { path } = action;
    if (!("side" in action)) {
      return action.type === "forget" ? [[path, null, CLEAR_HISTORIES]] : [await this.#record(path)];
    }
    const sideName = action.side;
    const side = this.#setup.sides[sideName];
    switch (action.type) {
      case "copy":
        return [await this.#copy(sideName, path, onBytes)];
      case "merge":
        return [await this.#merge(path, this.#merges.get(path) as Merge)];
      case "delete":
        if (!action.survives) await this.#keepRemoteVersion(sideName, path, onBytes);
        await side.remove(toHashedFile(this.#file(sideName, path)));
        return [[path, null, CLEAR_HISTORIES]];
      case "move":
        return [
          [path, null, CLEAR_HISTORIES],
          [action.to, await this.#move(sideName, path, action.to), { ancestor: this.#texts.ancestor(path) }],
        ];
      case "conflict": {
        const texts = await this.#textChangesForConflict(sideName, path, action.to);
        await this.#renameToConflictCopy(sideName, path, action.to, onBytes);
        return [[path, null, texts]];
      }
      case "chmod":
        return [[path, await this.#setExecutable(sideName, path, action.executable)]];
      case "make_folder":
        return [[path, await this.#makeFolder(sideName, path)]];
      case "remove_folder":
        await side.removeFolder(this.#node(sideName, path).entry.name);
        return [[path, null]];
    }
  }

  /** The plan was made from these trees, so every path that an action names is in them. */
  #node(side: SideName, path: string): TreeNode {
    const node = this.#trees[side].get(path);
    if (node === undefined) throw new Error(`The plan names ${path}, which the ${side} tree lacks.`);
    return node;
  }

  #file(side: SideName, path: string): FileNode {
    const node = this.#node(side, path);
    if (node.kind !== "file") throw new Error(`The plan takes ${path} for a file, and the ${side} tree for a folder.`);
    return node;
  }

  #baseItemAt(path: string): BaseItem {
    const local = this.#node("local", path);
    if (local.kind === "file") return baseFileFor(local, this.#file("remote", path));
    return { kind: "folder", modes: modesOf(local, this.#node("remote", path)) };
  }

  async #record(path: string): Promise<BaseChange> {
    const item = this.#baseItemAt(path);
    if (item.kind === "folder") return [path, item];
    // If the local file has been saved again, the remote still has the version that is recorded.
    const text = await this.#texts
      .read("local", path)
      .catch((error) => (failedWith(error, "changed") ? this.#texts.read("remote", path) : Promise.reject(error)));
    if (text === null) return [path, item, CLEAR_HISTORIES];
    const historyOn = (side: SideName): History | null => this.#texts.historyAfter(path, side, text, text);
    return [path, item, { ancestor: text, histories: { local: historyOn("local"), remote: historyOn("remote") } }];
  }

  /** The name under which a side should get what the other side has at a path. */
  #nameOn(side: SideName, path: string): string {
    return spellNameOn(this.#trees[side], this.#node(otherSide(side), path).entry.name);
  }

  #read(side: SideName, { entry }: FileNode, onBytes: (count: number) => void): HashingStream {
    return new HashingStream(this.#setup.sides[side].read(entry), entry, onBytes);
  }

  /**
   * Downloads a remote file that is about to be replaced or deleted, so that the local folder has every kept version.
   * The local side keeps its own old files by itself.
   */
  async #keepRemoteVersion(side: SideName, path: string, onBytes: (count: number) => void): Promise<void> {
    if (side !== "remote" || !this.#setup.keepsVersions) return;
    const file = this.#file(side, path);
    const name = spellNameOn(this.#trees.local, file.entry.name);
    await this.#setup.sides.local.keepVersion?.(
      name,
      this.#read(side, file, () => onBytes(0)),
      file.entry,
    );
  }

  async #copy(to: SideName, path: string, onBytes: (count: number) => void): Promise<BaseChange> {
    const { sides } = this.#setup;
    const source = this.#file(otherSide(to), path);
    const old = this.#trees[to].has(path) ? toHashedFile(this.#file(to, path)) : null;
    if (old !== null) await this.#keepRemoteVersion(to, path, onBytes);
    const before = old === null ? null : await this.#texts.read(to, path);
    const bytes = this.#read(otherSide(to), source, onBytes);
    if (this.#texts.shouldKeep(path, source)) bytes.chunks = [];
    const name = this.#nameOn(to, path);
    await this.#makeImpliedFolder(to, name);
    const token = await sides[to].write(name, bytes, { ...source.entry, mode: this.#modeOfCopy(to, path) }, old);
    const modes = await this.#modesAfter(to, name, source);
    const after = bytes.chunks && decodeText(Buffer.concat(bytes.chunks));
    // The record starts as if both sides held the source, and then gets what differs on the side that was written.
    const copy = { ...baseFileFor(source, source), hash: bytes.hash, [to]: token, modes };
    return [path, copy, this.#texts.changesAfterCopy(to, path, before, after)];
  }

  /**
   * Writes a merged text to both sides, the remote first. The remote then has all that the local file has. So if that
   * file is saved again before it can be replaced, its merged version becomes the base, and the next round merges from
   * there.
   */
  async #merge(path: string, { inputs, text, repairedLines }: Merge): Promise<BaseChange> {
    const { sides, keepsVersions } = this.#setup;
    const local = this.#file("local", path);
    const remote = this.#file("remote", path);
    const bytes = Buffer.from(text);
    const write = async (side: SideName, file: FileNode): Promise<string | null> => {
      if (inputs[side] === text) return trustedToken(file.entry);
      const template = { ...file.entry, size: bytes.length, mtimeMs: undefined, mode: this.#modeOfCopy(side, path) };
      return sides[side].write(file.entry.name, [bytes], template, toHashedFile(file));
    };
    const keep = async (side: SideName, file: FileNode): Promise<void> => {
      if (keepsVersions) await sides.local.keepVersion?.(local.entry.name, [Buffer.from(inputs[side])], file.entry);
    };
    const historyOn = (side: SideName, after: string): History | null => {
      const history = this.#texts.historyAfter(path, side, inputs[side], after);
      const lines = repairedLines[side];
      return lines === undefined ? history : { texts: history?.texts ?? [after], repairedLines: lines };
    };

    await keep("remote", remote);
    const remoteToken = await write("remote", remote);
    const remoteMode = await sides.remote.modeOf?.(remote.entry.name);
    // If this write fails, the next round tries it again as a download, and reports the failure then.
    const localToken = await write("local", local).catch(() => undefined);
    const isReplaced = localToken !== undefined;
    if (!isReplaced || inputs.local === text) await keep("local", local);

    const ancestor = isReplaced ? text : inputs.local;
    const modes = {
      local: isReplaced ? await sides.local.modeOf?.(local.entry.name) : local.entry.mode,
      remote: remoteMode,
    };
    const base: BaseFile = isReplaced
      ? {
          ...baseFileFor(local, local),
          hash: await hashOf([bytes]),
          size: bytes.length,
          local: localToken,
          remote: remoteToken,
        }
      : { ...baseFileFor(local, local), remote: null };
    const histories = { local: historyOn("local", ancestor), remote: historyOn("remote", text) };
    return [path, { ...base, modes }, { ancestor, histories }];
  }

  /**
   * Records where a conflict copy came from. It also starts a history, since a program that still holds the renamed
   * version may save it over the one that takes its name.
   */
  async #textChangesForConflict(side: SideName, path: string, copy: string): Promise<TextChanges> {
    if (side === "remote") return CLEAR_HISTORIES;
    const text = await this.#texts.read(side, path);
    return {
      conflict: { copy, path, isLocalVersion: true, ancestor: this.#texts.ancestor(path) ?? null },
      histories: { local: text === null ? null : { texts: [text], repairedLines: [] }, remote: null },
    };
  }

  /** A copy is no more open than its source, nor than the file that it replaces. */
  #modeOfCopy(to: SideName, path: string): number | undefined {
    const { capabilities, base } = this.#setup;
    const from = otherSide(to);
    const old = capabilities[to].hasModes ? this.#trees[to].get(path)?.entry.mode : undefined;
    const source = capabilities[from].hasModes ? this.#file(from, path).entry.mode : undefined;
    if (source !== undefined) return restrictMode("file", source, old);
    if (old !== undefined || !capabilities[to].hasModes) return old;
    // The source has no permissions. But this side may have had the file before, or may have another version of it.
    const original = withoutConflictMark(path);
    this.#conflictCopyModes[to] ??= conflictCopyModes(this.#trees[to]);
    const limits = [
      base.get(path)?.modes?.[to],
      this.#trees[to].get(original)?.entry.mode,
      this.#conflictCopyModes[to].get(original),
    ];
    return restrictToAll(0o666, limits);
  }

  /**
   * The modes of both sides after a write. The umask affects what is created, so the written side's bits are read back.
   */
  async #modesAfter(writtenSide: SideName, name: string, source: TreeNode): Promise<Modes> {
    return { ...modesOf(source, source), [writtenSide]: await this.#setup.sides[writtenSide].modeOf?.(name) };
  }

  /**
   * Makes the parent of a file that comes from an object store. The plan has no action for such an implied folder, and
   * one that a write created by itself would be private.
   */
  async #makeImpliedFolder(target: SideName, name: string): Promise<void> {
    const { sides, capabilities } = this.#setup;
    if (capabilities[target].hasModes && !capabilities[otherSide(target)].hasFolders)
      await sides[target].makeFolder(parentOf(name));
  }

  async #makeFolder(target: SideName, path: string): Promise<BaseItem> {
    const { sides, capabilities } = this.#setup;
    const source = this.#node(otherSide(target), path);
    const name = this.#nameOn(target, path);
    await sides[target].makeFolder(name, capabilities[otherSide(target)].hasModes ? source.entry.mode : undefined);
    // Somebody else may have made it first, and left it open.
    const mode = wantedMode(this.#setup, "folder", target, await this.#modesAfter(target, name, source), undefined);
    if (mode !== null) await sides[target].setMode?.({ kind: "folder", name }, mode);
    return { kind: "folder", modes: await this.#modesAfter(target, name, source) };
  }

  async #move(target: SideName, path: string, to: string): Promise<BaseFile> {
    const side = this.#setup.sides[target];
    const source = this.#file(otherSide(target), to);
    const file = this.#file(target, path);
    const mode = this.#modeAfterMove(target, path, to);
    if (mode !== null && mode !== file.entry.mode) {
      file.entry = (await side.setMode?.(file.entry, mode)) as FileEntry;
      file.executable = isExecutable(mode);
    }
    const name = this.#nameOn(target, to);
    await this.#makeImpliedFolder(target, name);
    const token = await side.move(file.entry, name);
    const modes = { ...modesOf(source, source), [target]: file.entry.mode };
    return { ...baseFileFor(source, source), executable: file.executable ?? false, [target]: token, modes };
  }

  /**
   * The mode for a file that is moved, since it may have been both renamed and given other permissions. Null if it
   * keeps its mode.
   */
  #modeAfterMove(target: SideName, path: string, to: string): number | null {
    const { capabilities, base } = this.#setup;
    const source = this.#file(otherSide(target), to);
    const { mode } = this.#file(target, path).entry;
    if (mode === undefined || !capabilities[target].hasModes) return null;
    if (!capabilities[otherSide(target)].hasModes) return modeAfterMove(this.#trees[target], path, to, mode);
    const modes = { ...modesOf(source, source), [target]: mode };
    return wantedMode(this.#setup, "file", target, modes, base.get(path)?.modes);
  }

  async #setExecutable(target: SideName, path: string, executable: boolean): Promise<BaseFile> {
    const file = this.#file(target, path);
    const { mode = 0o644 } = file.entry;
    // The owner may run it, and so may the group and others if they can read it.
    const executableMode = mode | 0o100 | ((mode & 0o044) >> 2);
    await this.#setup.sides[target].setMode?.(file.entry, executable ? executableMode : mode & ~0o111);
    const modes = await this.#modesAfter(target, file.entry.name, this.#file(otherSide(target), path));
    return { ...baseFileFor(this.#file("local", path), this.#file("remote", path)), executable, [target]: null, modes };
  }

  async #renameToConflictCopy(
    sideName: SideName,
    path: string,
    to: string,
    onBytes: (count: number) => void,
  ): Promise<void> {
    const side = this.#setup.sides[sideName];
    const file = this.#file(sideName, path);
    const folder = parentOf(file.entry.name);
    const copy = folder + to.slice(parentOf(to).length);
    if (this.#setup.capabilities[sideName].canMove) {
      await side.move(file.entry, copy);
      return;
    }
    const bytes = this.#read(sideName, file, () => onBytes(0));
    await side.write(copy, bytes, file.entry, null);
    await side.remove({ ...file.entry, hash: bytes.hash });
  }
}
