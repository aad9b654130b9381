import { compareCodePoints } from "@noclobber/text";
import { invalidValue, NoclobberError } from "./errors.js";

/** What is known of a document without reading it. */
export interface Entry {
  /** Names the document. Unranked hits come in the order of their keys. */
  key: string;
  /** Changes whenever the text or another field does. */
  version: string;
  /** What hits show, and `pathGlob` tests. Default: the key. */
  path?: string | undefined;
  /** The number of the text's first line. Default 1. */
  line?: number | undefined;
  lang?: string | undefined;
  kind?: string | undefined;
  category?: string | undefined;
}

/** A document's text, with a `warning` if it may be garbled; or why it is not searched. */
export type Content = { text: string; warning?: string | undefined } | { skipped: string };

/** Where documents come from. It is the truth, and the index a copy. Both calls are synchronous. */
export interface Source {
  /** The default `project` of hits. */
  readonly name?: string;
  /** Every document, in any order. It must throw if it cannot tell, since what it leaves out is deleted. */
  list(): Iterable<Entry>;
  /** Gives `undefined` if the document is gone. */
  read(key: string): Content | undefined;
  /** Calls `onChange` when something may have changed, until the function that it returns is called. */
  watch?(onChange: () => void, onError: (error: unknown) => void): () => void;
  /** Whether its documents have permissions of their own, so that the index must stay its owner's alone. @internal */
  readonly mayBePrivate?: boolean;
  /** JSON that decides which documents there are. A generation remembers those it was built with. @internal */
  readonly settings?: unknown;
  /** The same source under a generation's settings, without the index's own files. @internal */
  using?(settings: unknown, indexFile: string | null): Source;
}

/** An entry with its defaults filled in, as the index stores it. */
export interface CheckedEntry {
  readonly key: string;
  readonly version: string;
  readonly path: string;
  readonly line: number;
  readonly lang: string | null;
  readonly kind: string | null;
  readonly category: string | null;
}

/** A key goes into cursors, so its length is bounded. */
const MAX_KEY_LENGTH = 4096;
/** A document is folded and split in memory, all at once, so its length is bounded. */
export const MAX_TEXT_LENGTH = 2 ** 26;

/**
 * Returns a key or another field, or throws. Half of a surrogate pair is refused: it would be stored as another
 * character, and so name another document.
 */
export function checkName(name: string, value: unknown): string {
  if (typeof value === "string" && value !== "" && value.length <= MAX_KEY_LENGTH && value.isWellFormed()) return value;
  throw invalidValue("invalid_document", name, `well-formed text of 1 to ${MAX_KEY_LENGTH} characters`, value);
}

/** Checks an entry of a source, and fills in its defaults. */
export function checkEntry(entry: Entry): CheckedEntry {
  const key = checkName("A document's key", entry?.key);
  const field = (name: keyof Entry): string => checkName(`The ${name} of ${JSON.stringify(key)}`, entry[name]);
  const optional = (name: keyof Entry): string | null => (entry[name] === undefined ? null : field(name));
  const { line = 1 } = entry;
  if (!Number.isSafeInteger(line) || line < 1)
    throw invalidValue("invalid_document", `The line of ${JSON.stringify(key)}`, "a whole number from 1", line);
  return {
    key,
    version: field("version"),
    path: optional("path") ?? key,
    line,
    lang: optional("lang"),
    kind: optional("kind"),
    category: optional("category"),
  };
}

/** Text as it is searched: as UTF-8 can hold it, and with one kind of line break. */
export function normalizeText(text: string): string {
  return text.toWellFormed().replaceAll("\r\n", "\n");
}

export function checkContent(key: string, content: Content): Content {
  if (typeof content === "object" && content !== null && "skipped" in content) {
    return { skipped: checkName(`The reason to skip ${JSON.stringify(key)}`, content.skipped) };
  }
  if (typeof content?.text !== "string") {
    throw invalidValue(
      "invalid_document",
      `The content of ${JSON.stringify(key)}`,
      "an object whose text is a string",
      content,
    );
  }
  return content.text.length > MAX_TEXT_LENGTH
    ? { skipped: "too_large" }
    : { ...content, text: normalizeText(content.text) };
}

/** A source may use SQLite or files too, and its errors must not be taken for the index's. */
function callSource<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    if (error instanceof NoclobberError && error.code !== "index_corrupt") throw error;
    throw new NoclobberError("source_failed", `The index's source failed: ${String(error)}`, { cause: error });
  }
}

export function readContent(source: Source, key: string): Content | undefined {
  const content = callSource(() => source.read(key));
  return content === undefined ? undefined : checkContent(key, content);
}

/** All of a source's entries, in the order of their keys. */
export function listEntries(source: Source): CheckedEntry[] {
  const listed = callSource(() => source.list());
  if (typeof listed?.[Symbol.iterator] !== "function")
    throw invalidValue("invalid_document", "What a source's list() returns", "a synchronous iterable", listed);
  const entries = callSource(() => Array.from(listed, checkEntry)).sort((a, b) => compareCodePoints(a.key, b.key));
  const repeated = entries.find(({ key }, index) => key === entries[index - 1]?.key);
  if (repeated) throw invalidValue("invalid_document", "Each key of a source", "listed once", repeated.key);
  return entries;
}
