import { MAX_NESTING } from "../limits.js";

/** Why a scan stopped. `member_list` is a list that is the value of one of the object's own keys. */
export type StopReason = "closed" | "member_list" | "line_end" | "line_end_in_string" | "too_deep" | "chunk_end";

const LINE_FEED = 0x0a;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** Finds where a JSON object ends, across chunks. It only pairs brackets and quotes: `JSON.parse` checks the rest. */
export class Scanner {
  /** The index just past the character at which the last scan stopped. */
  position = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;

  start(depth: number): void {
    this.#depth = depth;
  }

  next(text: string, from: number): StopReason {
    for (let index = from; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (this.#inString) {
        if (code === LINE_FEED) return this.#stop("line_end_in_string", index);
        if (this.#escaped) this.#escaped = false;
        else if (code === BACKSLASH) this.#escaped = true;
        else if (code === QUOTE) this.#inString = false;
      } else if (code === QUOTE) {
        this.#inString = true;
      } else if (code === OPEN_OBJECT || code === OPEN_LIST) {
        if (++this.#depth > MAX_NESTING) return this.#stop("too_deep", index);
        if (code === OPEN_LIST && this.#depth === 2) return this.#stop("member_list", index);
      } else if (code === CLOSE_OBJECT || code === CLOSE_LIST) {
        if (--this.#depth === 0) return this.#stop("closed", index);
      } else if (code === LINE_FEED) {
        return this.#stop("line_end", index);
      }
    }
    return this.#stop("chunk_end", text.length - 1);
  }

  #stop(reason: StopReason, index: number): StopReason {
    this.position = index + 1;
    return reason;
  }
}
