/** One step. `side` is the one that it changes. `record` and `forget` change only the base. */
export type Action = {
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

/** What is at a path. Files with equal hashes have equal bytes. A folder is `implied` if only its contents make it one. */
export type Item = {
    kind: "file";
    hash: string;
    executable?: boolean | undefined;
} | {
    kind: "folder";
    implied?: boolean | undefined;
};

/** The steps that can be taken now, in order. If it is partial, plan again once they are done. */
export interface Plan {
    actions: Action[];
    skipped: Skip[];
    partial: boolean;
}

/** Decides how to bring two sides together without losing a version. It is pure, and looks at no clock. */
export function plan(situation: Situation): Plan;

export type SideName = "local" | "remote";

/** Both sides, and the state in which they last agreed. */
export interface Situation {
    local: Tree;
    remote: Tree;
    base: Tree;
    /** Paths of which nothing is known, or that must be left alone, with all that is under them. */
    frozen?: ReadonlySet<string> | undefined;
    traits?: Partial<Record<SideName, Traits>> | undefined;
}

/** A path that is not synced, the side that is the cause, and why. */
export interface Skip {
    path: string;
    side: SideName;
    reason: string;
}

/** What a side can hold and do. */
export interface Traits {
    /** Default true. */
    hasFolders?: boolean | undefined;
    /** Default true. */
    canMove?: boolean | undefined;
    ignoresCase?: boolean | undefined;
    /** Why it cannot hold a path, or null if it can. */
    refuses?(path: string): string | null;
}

/** Items by path, with slashes. A tree may leave out the folders that its files imply. */
export type Tree = ReadonlyMap<string, Item>;
