// LangGraph keeps two things for a task that runs again: the answers to its interrupts, and the results of its
// `task()` calls. A note says what had been read when one of them was asked for. Notes are a stored format.
//
// They are saved by the checkpointer, as pending writes that belong to no task, so they last as long as the thread.
import { randomUUID } from "node:crypto";
import type { CheckpointTuple } from "@langchain/langgraph";
import { checkpointConfigFor } from "./checkpoints.js";
import type { CheckpointedTask, Scratchpad } from "./internals.js";
import type { ReadDigests } from "./read-log.js";
import { checkVersion } from "./results.js";

const CHANNEL = "__noclobber__";
const VERSION = 1;

export interface Note {
  readonly kind: "interrupt" | "task";
  /** The idempotency key of the transactional call, and its fingerprint. */
  readonly call: string;
  readonly fingerprint: string;
  /** Which of the call's interrupts or tasks it was, from 0. */
  readonly ordinal: number;
  /** Where LangGraph keeps the answer or the result. */
  readonly position: number;
  /** What had been read by then. It is null for a task that used the transaction, and so has to run in each attempt. */
  readonly reads: ReadDigests | null;
  /** A digest of an interrupt's value. Null if that is not JSON. */
  readonly question: string | null;
}

interface StoredNote extends Note {
  readonly version: number;
  /** The id and the path of the task. */
  readonly task: string;
  readonly path: string;
  readonly sequence: number;
}

/** The notes of one task, oldest first. */
export class Notes {
  /** Whether the task's checkpoint was saved by the time that its notes were loaded. */
  readonly isCheckpointSaved: boolean;
  /** The interrupt that the task will end with, once one of its calls has noted one. */
  pendingInterrupt: Promise<unknown> | undefined;
  readonly #task: CheckpointedTask;
  readonly #notes: StoredNote[];
  readonly #loaded: ReadonlySet<Note>;

  constructor(task: CheckpointedTask, loaded: StoredNote[] | undefined) {
    this.isCheckpointSaved = loaded !== undefined;
    this.#task = task;
    this.#notes = loaded ?? [];
    this.#loaded = new Set(loaded);
  }

  latest(kind: Note["kind"], call: string, ordinal: number): Note | undefined {
    return this.#notes.findLast((note) => note.kind === kind && note.call === call && note.ordinal === ordinal);
  }

  /** The interrupt that the answer at a position was given to, if a transactional call made it. */
  interruptAt(position: number): Note | undefined {
    return this.#notes.findLast((note) => note.kind === "interrupt" && note.position === position);
  }

  isFromEarlierRun(note: Note): boolean {
    return this.#loaded.has(note);
  }

  async add(note: Note): Promise<void> {
    const sequence = (this.#notes.at(-1)?.sequence ?? 0) + 1;
    const stored = { ...note, version: VERSION, task: this.#task.id, path: this.#task.path, sequence };
    this.#notes.push(stored);
    await this.#task.checkpointer.putWrites(checkpointConfigFor(this.#task), [[CHANNEL, stored]], randomUUID());
  }
}

function readNotes({ pendingWrites = [] }: CheckpointTuple, { path }: CheckpointedTask): StoredNote[] {
  const notes = pendingWrites.flatMap(([, channel, note]) => (channel === CHANNEL ? [note as StoredNote] : []));
  for (const { version } of notes) checkVersion(version, VERSION, "A note in this thread's checkpoint");
  return notes.filter((note) => note.path === path).sort((first, second) => first.sequence - second.sequence);
}

/**
 * An `updateState` during a pause makes a new checkpoint, and so a new task. That task's first answer is to the
 * question that the old one asked last.
 */
async function loadInheritedNotes(task: CheckpointedTask, saved: CheckpointTuple): Promise<StoredNote[]> {
  const isEdited = saved.metadata?.source === "update" || saved.metadata?.source === "fork";
  const parent = isEdited && saved.parentConfig ? await task.checkpointer.getTuple(saved.parentConfig) : undefined;
  if (parent === undefined) return [];
  const note = readNotes(parent, task).findLast(({ kind }) => kind === "interrupt");
  if (note === undefined) return loadInheritedNotes(task, parent);
  return [{ ...note, call: note.call.replace(note.task, task.id), position: 0, sequence: 0 }];
}

async function loadFromCheckpointer(task: CheckpointedTask): Promise<Notes> {
  const saved = await task.checkpointer.getTuple(checkpointConfigFor(task));
  if (saved === undefined) return new Notes(task, undefined);
  const ownNotes = readNotes(saved, task).filter((note) => note.task === task.id);
  return new Notes(task, [...(await loadInheritedNotes(task, saved)), ...ownNotes]);
}

/** The calls of one task share its notes, so they are loaded once. */
const loading = new WeakMap<Scratchpad, Promise<Notes>>();

export function loadNotes(task: CheckpointedTask): Promise<Notes> {
  const notes =
    loading.get(task.scratchpad) ??
    loadFromCheckpointer(task).catch((error) => {
      // A failed load is forgotten, since a retry policy runs the task again with the same scratchpad.
      loading.delete(task.scratchpad);
      throw error;
    });
  loading.set(task.scratchpad, notes);
  return notes;
}
