// Puts the steps of many transcripts in one order of time, holding one step of each at a time.
import type { Step, Transcript } from "./steps.js";

/** A step of a transcript. An entry with no step marks the end of the transcript. */
export interface TimelineEntry {
  readonly transcript: Transcript;
  readonly step: Step | undefined;
}

interface Cursor {
  readonly transcript: Transcript;
  /** The transcript's position by age, which settles ties in favour of the older one. */
  readonly rank: number;
  steps?: Iterator<Step>;
  step?: Step;
  /** The time of the step, or of the start of a transcript that is not open yet. It never goes back. */
  at: number;
}

function isEarlier(left: Cursor, right: Cursor): boolean {
  return left.at === right.at ? left.rank < right.rank : left.at < right.at;
}

/** Moves the first cursor of a binary heap down to its place. */
function siftDown(heap: Cursor[]): void {
  const cursor = heap[0];
  if (cursor === undefined) return;
  let index = 0;
  for (;;) {
    const left = heap[2 * index + 1];
    const right = heap[2 * index + 2];
    const child = left && right && isEarlier(right, left) ? right : left;
    if (child === undefined || !isEarlier(child, cursor)) break;
    heap[index] = child;
    index = 2 * index + (child === left ? 1 : 2);
  }
  heap[index] = cursor;
}

export function* inTimeOrder(
  transcripts: readonly Transcript[],
  open: (transcript: Transcript) => Iterator<Step>,
): Generator<TimelineEntry> {
  // A sorted list is a heap.
  const heap = transcripts
    .toSorted((left, right) => left.startedAt - right.startedAt || left.createdAt - right.createdAt)
    .map((transcript, rank): Cursor => ({ transcript, rank, at: transcript.startedAt }));
  for (let cursor = heap[0]; cursor !== undefined; cursor = heap[0]) {
    const { transcript, step } = cursor;
    if (step) yield { transcript, step };
    cursor.steps ??= open(transcript);
    const next = cursor.steps.next();
    if (next.done) {
      yield { transcript, step: undefined };
      const last = heap.pop();
      if (last && last !== cursor) heap[0] = last;
    } else {
      cursor.step = next.value;
      cursor.at = Math.max(cursor.at, next.value.at);
    }
    siftDown(heap);
  }
}
