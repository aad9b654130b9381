// What the transcripts have told so far about each file: its text, who wrote which line, and who has looked at it.
import type { Agent } from "../events.js";
import { applyEdit } from "../patch.js";
import { linesOf } from "../rule/content.js";
import type { Actor } from "./actors.js";
import { changedFingerprints, fingerprintOf, fingerprintsOf, isTrivial, normalizeText } from "./lines.js";
import type { PositionedReplacement } from "./steps.js";

/** Past this, the files that were used longest ago are forgotten, and a write to one counts as not followed. */
const MAX_BYTES = 32 * 2 ** 20;
const BYTES_PER_AUTHORED_LINE = 40;
const BYTES_PER_FILE = 1000;
/**
 * A file's `authors` has an entry for each line that was added or removed. Past this many entries, plus one for every
 * `CHARS_PER_AUTHOR` characters of its text, most are for lines that are gone.
 */
const MIN_AUTHORS_TO_PRUNE = 1000;
const CHARS_PER_AUTHOR = 8;

export interface Authorship {
  readonly agent: Agent;
  readonly transcript: string;
  readonly at: number;
  /** Whether it is only likely: the agent ran a command on the file, and the change turned up afterwards. */
  readonly guessed?: boolean;
}

/** What one actor knows of a file. */
export interface ActorView {
  /** When the actor first read any of the file. */
  readonly firstReadAt: number;
  /** The whole file as it last read or wrote it, with its own edits since. */
  readonly text?: string | undefined;
  /** When it last read or wrote the whole file. */
  readonly textAt?: number | undefined;
}

export class KnownFile {
  /** The file's text, or `null` if there is no file. Unless `isComplete`, it is only the pieces that edits have shown. */
  text: string | null = "";
  isComplete = false;
  /** When a call last showed or replaced the whole text. */
  confirmedAt = -1;
  /** When a call last changed it. */
  changedAt = -1;
  /** When it may last have changed in a way that the transcripts do not tell. */
  mayHaveChangedAt = -1;
  /** A command that may have changed it since `confirmedAt`. */
  suspectedCommand: { readonly author: Authorship; readonly command: string } | undefined;
  /** Who last added or removed each line, by its fingerprint. */
  readonly authors = new Map<number, Authorship>();
  readonly views = new Map<Actor, ActorView>();

  authorOf(line: string): Authorship | undefined {
    return this.authors.get(fingerprintOf(line));
  }

  /** Takes in the whole text as a call found it. */
  observe(text: string | null, at: number): void {
    if (text !== this.text) {
      if (this.isComplete)
        for (const line of changedFingerprints(this.text ?? "", text ?? "")) this.authors.delete(line);
      if (this.isComplete && this.suspectedCommand && text !== null)
        this.#attributeNewLines(text, this.suspectedCommand.author, this.suspectedCommand.command);
      this.text = text;
    }
    this.isComplete = true;
    this.confirmedAt = at;
    this.suspectedCommand = undefined;
  }

  /** Credits the lines that are new in `text` to a command. That is a guess, unless the command spells the line out. */
  #attributeNewLines(text: string, author: Authorship, command: string): void {
    const known = new Set(fingerprintsOf(this.text ?? ""));
    const guess = { ...author, guessed: true };
    for (const line of linesOf(text)) {
      const fingerprint = fingerprintOf(line);
      if (isTrivial(line) || known.has(fingerprint)) continue;
      this.authors.set(fingerprint, command.includes(line.trim()) ? author : guess);
    }
  }

  /** Takes in an agent's change. */
  change(text: string | null, author: Authorship): void {
    for (const line of changedFingerprints(this.text ?? "", text ?? "")) this.authors.set(line, author);
    this.text = text;
    this.changedAt = author.at;
  }

  edit(replacements: readonly PositionedReplacement[], author: Authorship): void {
    for (const replacement of replacements) {
      const edited = applyReplacement(this.text ?? "", replacement);
      if (edited !== undefined) this.change(edited, author);
      else this.#editUnknownPart(replacement, author);
    }
  }

  /** The edit quotes text that is not known. The lines that it may have replaced go, and its own are added at the end. */
  #editUnknownPart({ before, after }: PositionedReplacement, author: Authorship): void {
    if (this.isComplete) this.mayHaveChangedAt = author.at - 1;
    const quoted = linesOf(before).filter((line) => !isTrivial(line));
    const whole = new Set(quoted.map(fingerprintOf));
    const parts = [quoted[0], quoted.at(-1)].flatMap((line) => (line === undefined ? [] : [line.trim()]));
    const text = this.text ?? "";
    const overlaps = parts.some((part) => text.includes(part)) || fingerprintsOf(text).some((line) => whole.has(line));
    const isKept = (line: string): boolean =>
      !whole.has(fingerprintOf(line)) && !parts.some((part) => line.includes(part));
    const kept = overlaps ? linesOf(text).filter(isKept).join("") : text;
    for (const line of changedFingerprints(before, after)) this.authors.set(line, author);
    this.text = kept + normalizeText(after);
    this.isComplete = false;
    this.changedAt = author.at;
  }

  /** Notes that an actor has read the file. `text` is given if it saw all of it. */
  recordRead(actor: Actor, at: number, text?: string): void {
    const earlier = this.views.get(actor);
    if (text !== undefined) this.views.set(actor, { firstReadAt: earlier?.firstReadAt ?? at, text, textAt: at });
    else if (earlier === undefined) this.views.set(actor, { firstReadAt: at });
  }

  /** Estimates the file's size in memory. It first drops the authors of long-gone lines, once those are most of them. */
  pruneAndEstimateBytes(): number {
    const length = this.text?.length ?? 0;
    if (this.authors.size > MIN_AUTHORS_TO_PRUNE + length / CHARS_PER_AUTHOR) {
      const present = new Set(fingerprintsOf(this.text ?? ""));
      for (const line of this.authors.keys()) if (!present.has(line)) this.authors.delete(line);
    }
    let bytes = BYTES_PER_FILE + length + this.authors.size * BYTES_PER_AUTHORED_LINE;
    for (const { text } of this.views.values()) if (text !== undefined && text.length !== length) bytes += text.length;
    return bytes;
  }
}

/** The text after a replacement, or `undefined` if it does not match. */
export function applyReplacement(text: string, replacement: PositionedReplacement): string | undefined {
  let offset = 0;
  for (let line = 1; line < (replacement.line ?? 1) && offset < text.length; line++)
    offset = text.indexOf("\n", offset) + 1 || text.length;
  const start = text.startsWith(replacement.before, offset) ? offset : 0;
  const editedTail = applyEdit(text.slice(start), [replacement]);
  return editedTail === undefined ? undefined : text.slice(0, start) + editedTail;
}

export class KnownFiles {
  /** The files from the least to the most recently used, which is the order of eviction. */
  readonly #entries = new Map<string, { file: KnownFile; bytes: number }>();
  readonly #usedBy = new Map<Actor, Set<KnownFile>>();
  #bytes = 0;

  get(path: string): KnownFile | undefined {
    return this.#entries.get(path)?.file;
  }

  paths(): string[] {
    return [...this.#entries.keys()];
  }

  entries(): [path: string, file: KnownFile][] {
    return Array.from(this.#entries, ([path, { file }]) => [path, file]);
  }

  /** Lets an actor's call update a file, and keeps the whole within its memory. */
  update(path: string, actor: Actor, action: (file: KnownFile) => void): void {
    const file = this.get(path) ?? new KnownFile();
    action(file);
    this.#remove(path);
    const bytes = file.pruneAndEstimateBytes();
    this.#entries.set(path, { file, bytes });
    this.#bytes += bytes;
    if (file.views.has(actor)) this.#usedBy.set(actor, (this.#usedBy.get(actor) ?? new Set()).add(file));
    if (this.#bytes <= MAX_BYTES) return;
    for (const [oldestPath, { file: oldest }] of this.#entries) {
      if (this.#bytes <= MAX_BYTES || this.#entries.size <= 1) break;
      for (const reader of oldest.views.keys()) this.#usedBy.get(reader)?.delete(oldest);
      this.#remove(oldestPath);
    }
  }

  forgetViewsOf(actor: Actor): void {
    for (const file of this.#usedBy.get(actor) ?? []) file.views.delete(actor);
    this.#usedBy.delete(actor);
  }

  #remove(path: string): void {
    this.#bytes -= this.#entries.get(path)?.bytes ?? 0;
    this.#entries.delete(path);
  }
}
