import type { Excludes } from "../exclude-patterns.js";
import type { Rules } from "../plan/plan.js";
import type { SideName } from "../plan/trees.js";
import type { Progress } from "../report.js";
import type { Sleep } from "../retry.js";
import type { Capabilities, Side } from "../side.js";
import type { BaseChange, BaseItem, BaseReader } from "../state.js";
import type { MergeTexts } from "../text/merge.js";
import type { FindStaleEdit } from "../text/stale.js";
import type { TextStore } from "../text/store.js";

/** The decisions about text, which a stress suite swaps for broken ones. */
export interface TextRules {
  readonly mergeTexts: MergeTexts;
  readonly findStaleEdit: FindStaleEdit;
}

/** All that one round works with. */
export interface PassSetup {
  readonly sides: Record<SideName, Side>;
  readonly capabilities: Record<SideName, Capabilities>;
  /** The marker that the remote must have. It is null in a dry run that comes before any real pass. */
  readonly marker: string | null;
  readonly baseReader: BaseReader;
  /** The part of the base that this round needs. It is filled once the sides are scanned. */
  readonly base: Map<string, BaseItem>;
  /** The permission bits of the two roots, when they last agreed. */
  readonly rootModes: Record<SideName, number | undefined>;
  /** Saves changes to the base. It is null in a dry run. */
  readonly commit: ((changes: readonly BaseChange[]) => void) | null;
  /** Throws if the local root has gone. */
  readonly checkLocalRoot: () => void;
  /** It is null in a dry run with no state, or with a state of an older format. */
  readonly textStore: TextStore | null;
  /** Whether a marker is that of another local folder. */
  readonly isOtherClient: (marker: string) => boolean;
  readonly excludes: Excludes;
  readonly obeysGitignore: boolean;
  readonly merges: boolean;
  readonly allowMassDelete: boolean;
  readonly keepsVersions: boolean;
  readonly rules: Rules;
  readonly textRules: TextRules;
  readonly sleep: Sleep;
  readonly signal: AbortSignal | undefined;
  readonly onProgress: ((progress: Progress) => void) | undefined;
}

/** The part of the setup that is the same for every round of a pass. */
export type PassSettings = Omit<PassSetup, "base" | "excludes">;
