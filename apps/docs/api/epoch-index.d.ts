import { Database } from 'better-sqlite3';

/** Options of `build`. */
export interface BuildOptions extends UpdateOptions {
    /** With false, the new generation waits for `promote`. Default true. */
    promote?: boolean | undefined;
}

type Change = "added" | "changed" | "removed" | "none";

/** How many documents were written. */
type Changes = Record<Exclude<Change, "none">, number>;

/** A document's text, with a `warning` if it may be garbled; or why it is not searched. */
export type Content = {
    text: string;
    warning?: string | undefined;
} | {
    skipped: string;
};

/** What a generation holds. */
interface Contents {
    /** How many documents can be found. */
    documents: number;
    /** Those that cannot. */
    skipped: Note[];
    /** Those whose text may be garbled. */
    warnings: Note[];
}

/** What `put` takes. Give it the `version` that the source lists, or the next update will read it again. */
export interface Document extends Omit<Entry, "version"> {
    text: string;
    version?: string | undefined;
}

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

/** A full-text index that can be rebuilt while it is searched. */
export class EpochIndex {
    /** A page of the documents that hold `query`, which is always plain text. A stale cursor throws `invalid_cursor`. */
    search(query: string, options?: SearchOptions): Promise<Page>;
    /** Fills a new generation beside the active one, and promotes it. It waits for any other build to end. */
    build(options?: BuildOptions): Promise<Report>;
    /** Brings the active generation up to date with the source, in place. Unranked cursors stay valid. */
    update(options?: UpdateOptions): Promise<Report>;
    /** Catches the newest finished generation up, and makes it active. Returns false if it already is. */
    promote(): boolean;
    /** Catches up the generation that was active before, and makes it so again. */
    rollback(): void;
    /** Adds or replaces a document in the active generation. On a caller's connection, it joins the open transaction. */
    put(document: Document): void;
    /** Takes a document out of the active generation, as `put` adds one. */
    delete(key: string): void;
    /** Updates the index now, and whenever the source changes. */
    watch(options?: WatchOptions): Watcher;
    /** The generations, and what the active one holds. */
    status(): Status;
    /** Stops its watchers, and closes its file. A caller's connection stays open. */
    close(): void;
}

/** A page of several indexes. Its own state is the worst of theirs. */
export interface FanPage extends Page {
    indexes: (State & {
        project: string;
        cursor_verified: boolean;
    })[];
}

/** Options of `folderSource`. They apply to a build, and its generation remembers them. */
export interface FolderOptions {
    /** Whether `.gitignore` files are obeyed. Default true. */
    ignore?: boolean | undefined;
    /** A larger file is skipped. Default 8 MiB. */
    maxFileBytes?: number | undefined;
}

/** The text files under a folder. Each one's key is its path from there, with slashes. */
export function folderSource(folder: string, options?: FolderOptions): Source;

/** A document that matches, at its first match. */
export interface Hit {
    project: string;
    key: string;
    path: string;
    line: number;
    /** That line, or the part of it around the match. It is plain text. */
    snippet: string;
    /** Where the query is in the snippet, as arguments of `slice`. */
    highlights: [start: number, end: number][];
    /** In ranked order only. Higher is better. */
    score?: number;
}

/** Options of `openIndex`. */
export interface IndexOptions {
    /** Needed to build, update and scan. Without one, the index holds what is `put`. */
    source?: Source | undefined;
    /** The `project` of hits. Default: the source's name. */
    project?: string | undefined;
    /** Starts the name of each of its tables, so that one database can hold several indexes. Default `epoch_index`. */
    tablePrefix?: string | undefined;
    /** How many milliseconds a write waits for another. Default 10,000. */
    lockTimeout?: number | undefined;
    /** Whether recent answers are kept, for as long as nothing is written. Default true. */
    cache?: boolean | undefined;
}

/** A document, and what is wrong with it. */
interface Note {
    path: string;
    reason: string;
}

/** Opens the index in a file, or on a connection of the caller's. It touches neither until it is used. */
export function openIndex(place: string | Database, options?: IndexOptions): EpochIndex;

/** A page of hits. Empty `hits` means that nothing matched as of `indexed_at`. */
export interface Page extends State {
    hits: Hit[];
    /** Null on the last page. */
    next_cursor: string | null;
    /** False if a cursor was given, and it could not be checked. The page may then repeat or skip. */
    cursor_verified: boolean;
}

/** How far a build or an update has got, in documents. */
export interface Progress {
    done: number;
    total: number;
}

/** Why an index could not answer, by the error that it gave. */
const REASONS: {
    readonly index_locked: "locked";
    readonly index_missing: "missing";
    readonly index_corrupt: "corrupt";
    readonly cannot_access: "unreadable";
    readonly disk_full: "unreadable";
};

/** What a build or an update did, and what the generation now holds. */
export interface Report extends Changes, Contents {
    generation: number;
}

/** Searches several indexes with one cursor. Hits come index by index, or by score if ranked; `project` is the name. */
export function searchMany(indexes: Readonly<Record<string, EpochIndex>>, query: string, options?: SearchOptions): Promise<FanPage>;

/** Options of `search` and `searchMany`. */
export interface SearchOptions {
    /** The query must not be part of a longer word. */
    wholeWord?: boolean | undefined;
    /** Finds documents that have all of the query's words, in any order, best first by BM25. */
    ranked?: boolean | undefined;
    lang?: string | undefined;
    /** A glob for the whole path, or for the file's name if it has no slash. */
    pathGlob?: string | undefined;
    kind?: string | undefined;
    category?: string | undefined;
    /** The most hits on a page. Default 20. */
    limit?: number | undefined;
    /** A page's `next_cursor`. */
    cursor?: string | null | undefined;
    signal?: AbortSignal | undefined;
}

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
}

/** Where an answer came from. */
interface State {
    source: "index" | "live_scan";
    /** Why it was a live scan. */
    reason: (typeof REASONS)[Unavailable] | null;
    index_locked: boolean;
    /** The answer includes every change to the source before this time. */
    indexed_at: string;
}

/** An index's generations, and what the active one holds. */
export interface Status extends Contents {
    /** As it stands in cursors. */
    epoch: string;
    /** Null while no generation is active. */
    indexed_at: string | null;
    generations: {
        id: number;
        /** `promote` goes to `staged`, and `rollback` to `previous`. One that is `unfinished` is being built, or was killed. */
        role: "active" | "staged" | "previous" | "unfinished";
        built_at: string | null;
        /** The source's, such as `{ ignore: false }`. */
        settings: unknown;
    }[];
}

type Unavailable = keyof typeof REASONS;

/** Options of `update`. */
export interface UpdateOptions {
    signal?: AbortSignal | undefined;
    onProgress?: ((progress: Progress) => void) | undefined;
}

/** Keeps an index up to date, and the process alive, until it is closed. */
export interface Watcher {
    close(): void;
}

/** Options of `watch`. */
export interface WatchOptions {
    /** Called after the first update, and after each that changed something. */
    onUpdate?: ((report: Report) => void) | undefined;
    /** The watcher goes on after an error. By default it is a warning of the process. */
    onError?: ((error: unknown) => void) | undefined;
    /** Milliseconds between updates when the source reports nothing. Default 60,000, or 1,000 if it cannot report. */
    interval?: number | undefined;
}
