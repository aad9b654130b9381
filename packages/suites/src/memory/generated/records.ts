// What an agent notes of its calls, for the replay to judge.
import type { Conflict } from "@noclobber/memory";
import type { Command, Step } from "./commands.js";

export interface ReturnedItem {
  readonly key: string;
  readonly value: unknown;
  /** Left out by the calls that give no version. */
  readonly version?: number;
  readonly expires_at?: string | undefined;
}

export interface ReturnedPage {
  readonly items: readonly ReturnedItem[];
  readonly hasMore: boolean;
}

export interface StepRecord {
  readonly step: Step | { call: "export" };
  /** What a read returned. A read that has no pages counts as one page. */
  readonly pages: ReturnedPage[];
  /** The condition of a write, or of `expect`. */
  ifVersion?: number | null | undefined;
  /** The code of the error that it threw. */
  error?: string;
}

/** A scope's version, and the store's clock. */
export interface StorePosition {
  readonly version: number;
  readonly time: number;
}

export interface CommandRecord {
  /** No two commands share a name. It is the `agent` of the command's op in history. */
  readonly name: string;
  /** The name of the agent, which has one session. */
  readonly agent: string;
  readonly command: Command;
  readonly startedAt: StorePosition;
  endedAt: StorePosition;
  /** The steps of each attempt. A read or a write outside a transaction is one attempt of one step. */
  readonly attempts: StepRecord[][];
  /** The conflicts that ended its attempts. */
  readonly conflicts: Conflict[];
  result?: unknown;
  error?: string;
}

/** The steps of the attempt that decided the command's outcome. */
export function lastAttemptOf({ attempts }: CommandRecord): readonly StepRecord[] {
  return attempts.at(-1) ?? [];
}
