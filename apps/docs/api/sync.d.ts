/** One step. `side` is the one that it changes. `record` and `forget` change only the base. */
type Action = {
    type: "copy" | "make_folder" | "remove_folder";
    side: SideName;
    path: string;
} | {
    type: "delete";
    side: SideName;
    path: string;
    survives: boolean;
} | {
    type: "move" | "conflict";
    side: SideName;
    path: string;
    to: string;
} | {
    type: "chmod";
    side: SideName;
    path: string;
    executable: boolean;
} | {
    type: "record" | "forget";
    path: string;
};

/** Another folder. The first pass creates it, if its parent is there. */
export function folder(path: string, options?: FolderOptions): Remote;

/** Options of `folder`. */
export interface FolderOptions {
    /** Skips the names that Windows cannot hold, as for a share or a drive that it will use. Default: true on Windows. */
    windowsNames?: boolean | undefined;
}

/** The kept versions of a synced folder, newest first: all, or those at or under `path`. */
export function listVersions(local: string, path?: string): Promise<Version[]>;

const opaque: unique symbol;

/** Prepares to sync a folder with a remote. Nothing is touched until the first pass. */
export function openSync(options: SyncOptions): Promise<Sync>;

/** Options of `once`. */
export interface PassOptions {
    /** Reports what a pass would do first, and changes nothing. */
    dryRun?: boolean | undefined;
    allowMassDelete?: boolean | undefined;
    /** Forgets the last synced state, so that the sides are merged and nothing is deleted. */
    reset?: boolean | undefined;
    signal?: AbortSignal | undefined;
    onProgress?: ((progress: Progress) => void) | undefined;
}

/** How far a pass's transfers have got. The totals grow if it finds more to do. */
export interface Progress {
    files: number;
    total_files: number;
    bytes: number;
    total_bytes: number;
}

/** What `folder`, `s3` and `webdav` return. */
export interface Remote {
    /** Where it is, with no credentials. */
    readonly location: string;
    readonly [opaque]: true;
}

/** What a pass did, or in a dry run would do. The counts are of files. */
export interface Report {
    uploaded: number;
    downloaded: number;
    moved: number;
    deleted: number;
    /** Those that this pass met. The version that is not at `path` is at `copy`. */
    conflicts: {
        path: string;
        copy: string;
    }[];
    /** Every conflict copy that is still there, from any pass or client. */
    unresolved: string[];
    skipped: Skip[];
    /** Paths that could not be synced. The pass is complete if there are none. */
    errors: {
        path: string;
        code: string;
        message: string;
    }[];
    actions: Extract<Action, {
        side: unknown;
    }>[];
}

/** Puts a kept version back at its path. What is there now is kept as a version too. The next pass spreads it. */
export function restoreVersion(local: string, id: string): Promise<Version>;

/** `s3://bucket/prefix`. What the options leave out comes from the usual `AWS_*` variables. */
export function s3(url: string, options?: S3Options): Remote;

/** Options of `s3`. */
export interface S3Options {
    /** For a server other than Amazon's. Default: `AWS_ENDPOINT_URL_S3`, or `AWS_ENDPOINT_URL`. */
    endpoint?: string | undefined;
    region?: string | undefined;
    accessKeyId?: string | undefined;
    secretAccessKey?: string | undefined;
    sessionToken?: string | undefined;
}

type SideName = "local" | "remote";

/** A path that is not synced, the side that is the cause, and why. */
interface Skip {
    path: string;
    side: SideName;
    reason: string;
}

/** A local folder and its remote. */
export class Sync {
    /** Runs one pass, after any that is running. It throws if a guard stops it, or a side cannot be listed. */
    once(options?: PassOptions): Promise<Report>;
    /** Runs a pass now, and whenever either side may have changed. */
    watch(options?: WatchOptions): Watcher;
    /** Stops its watchers, and waits for the pass that is running. Between passes it holds nothing. */
    close(): Promise<void>;
}

/** Options of `openSync`. */
export interface SyncOptions {
    /** A folder that exists. The state and the kept versions go in its `.noclobber`. */
    local: string;
    remote: Remote;
    /** Patterns as in `.gitignore`, after those in the folder's `.noclobberignore`. */
    exclude?: readonly string[] | undefined;
    /** Syncs even with a side that cannot make its writes conditional. */
    allowUnsafe?: boolean | undefined;
    /** How long replaced and deleted files are kept. Default 30. */
    keepDays?: number | undefined;
}

/** A file that a sync replaced or deleted. */
export interface Version {
    id: string;
    path: string;
    size: number;
    kept_at: string;
}

/** Syncs until it is closed, and keeps the process alive. */
export interface Watcher {
    /** Stops the pass that is running, and resolves when it has. */
    close(): Promise<void>;
}

/** Options of `watch`. */
export interface WatchOptions {
    /** Called after every pass. */
    onPass?: ((report: Report) => void) | undefined;
    /** Called for a pass that was stopped. The watcher goes on. By default it is a warning of the process. */
    onError?: ((error: unknown) => void) | undefined;
    /** Milliseconds between looks at the remote. Default 2,000 for a folder, and 30,000 for a server. */
    interval?: number | undefined;
}

/** `dav://host/path`, or `davs://` for TLS. Credentials come from the options, the URL, or `WEBDAV_USER` and `WEBDAV_PASSWORD`. */
export function webdav(url: string, options?: WebdavOptions): Remote;

/** Options of `webdav`. */
export interface WebdavOptions {
    username?: string | undefined;
    password?: string | undefined;
}
