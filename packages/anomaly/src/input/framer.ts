import { pluralize, quote } from "@noclobber/text";
import { type ErrorCode, inputError, type NoclobberError, type Place } from "../errors.js";
import { MAX_NESTING, MAX_OP_CHARS, MAX_SPAN_DOCUMENT_CHARS } from "../limits.js";
import { quoteLongNumbers } from "./long-numbers.js";
import { Scanner } from "./scanner.js";

const OPS_KEY = /[{,]\s*"ops"\s*:\s*$/i;
const MENTIONS_OPS = /"ops"/i;
/** How a document of spans begins. It holds a whole batch, so it may be longer than an op. */
const SPAN_DOCUMENT = /^\{\s*"(?:resourceSpans|batches|trace|observations|data)"\s*:\s*[[{]\s*[{"]/;
const BYTE_ORDER_MARK = "\ufeff";
/** A line this short cannot nest too deep, so it needs no scan. */
const SHORT_LINE = 2 * MAX_NESTING;
/** Room for `"ops":` and the indentation around it. */
const KEY_LOOKBACK = 256;
const CUT_LINE =
  "this is not valid JSON: a string or bracket is still open where the line ends. Mend or remove this op.";
const FORMATS = 'A trace is JSON Lines, a JSON array of ops, or {"ops": [...]}.';

/** Infinity if the line does not end in this text. */
function endOfLine(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end === -1 ? Number.POSITIVE_INFINITY : end;
}

/** Cuts text, in chunks of any size, into the JSON objects that are its ops. */
export class Framer {
  readonly #source: string | undefined;
  readonly #onRecord: (record: object, place: Place) => void;
  readonly #scanner = new Scanner();

  #line = 1;
  #endedOnReturn = false;
  #items = 0;
  #lastOpLine = 0;
  /** Until an op stands at the top level, an object there may be an `{"ops": [...]}` wrapper. */
  #sawBareOp = false;
  #oneOpALine = false;
  #parsesWholeLines = true;

  /** The line on which the open list of ops began, or 0. */
  #listLine = 0;
  /** A wrapper's text before its list. With the text after the list, it must be JSON too. */
  #wrapperHead: string | null = null;

  /** The object being scanned: its text from earlier chunks, and the line on which it began, or 0. */
  #held = "";
  #objectLine = 0;
  /** The end of `#held`, kept apart because slicing a growing string copies all of it. */
  #heldTail = "";
  #holdsSpans = false;

  constructor(source: string | undefined, onRecord: (record: object, place: Place) => void) {
    this.#source = source;
    this.#onRecord = onRecord;
  }

  /** Starts in the middle of a file of JSON Lines. */
  startAtLine(line: number): void {
    this.#line = line;
    this.#sawBareOp = true;
    this.#oneOpALine = true;
  }

  /** Whether the text so far has left it just as `startAtLine` would. */
  isAtLine(line: number): boolean {
    return this.#line === line && this.#oneOpALine && this.#objectLine === 0 && this.#listLine === 0;
  }

  write(chunk: string): void {
    const text = quoteLongNumbers(this.#withLineFeeds(chunk));
    let lineEnd = -1;
    let at = 0;
    while (at < text.length) {
      if (this.#objectLine > 0) {
        at = this.#scanObject(text, at);
      } else if (text[at] !== "{") {
        this.#between(text, at++);
      } else {
        if (lineEnd < at) lineEnd = endOfLine(text, at);
        if (lineEnd - at <= SHORT_LINE && this.#parseLine(text.slice(at, lineEnd))) at = lineEnd;
        else this.#openObject(0);
      }
    }
  }

  end(): void {
    if (this.#objectLine > 0) {
      throw this.#error(
        "invalid_json",
        "the trace ends inside this op. Was the file cut off, or is it still being written?",
      );
    }
    if (this.#listLine > 0) {
      throw this.#error(
        "invalid_json",
        `the list of ops from line ${this.#listLine} has no closing "]". Was the file cut off?`,
      );
    }
  }

  #withLineFeeds(chunk: string): string {
    const text = this.#endedOnReturn && chunk[0] === "\n" ? chunk.slice(1) : chunk;
    if (chunk !== "") this.#endedOnReturn = chunk.endsWith("\r");
    return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  }

  #between(text: string, at: number): void {
    const character = text[at];
    if (character === "\n") {
      this.#line++;
    } else if (character === "[" && this.#listLine === 0) {
      this.#listLine = this.#line;
    } else if (character === "]" && this.#listLine > 0) {
      this.#closeList();
    } else if (character !== "," && character !== " " && character !== "\t" && character !== BYTE_ORDER_MARK) {
      const found = text.slice(at, at + 40).split("\n", 1)[0] ?? "";
      throw this.#error("invalid_json", `expected an op, which starts with "{", but found ${quote(found)}. ${FORMATS}`);
    }
  }

  #closeList(): void {
    this.#listLine = 0;
    if (this.#wrapperHead === null) return;
    this.#openObject(1);
    this.#held = `${this.#wrapperHead}[]`;
  }

  #openObject(depth: number): void {
    this.#objectLine = this.#line;
    this.#scanner.start(depth);
  }

  /** The common case: a short line that is one whole op. */
  #parseLine(line: string): boolean {
    if (!this.#parsesWholeLines || this.#listLine > 0 || !line.endsWith("}")) return false;
    if (!this.#sawBareOp && MENTIONS_OPS.test(line)) return false;
    let record: object;
    try {
      record = JSON.parse(line);
    } catch {
      // The scanner finds out whether the line is broken, or only holds more than one op.
      this.#parsesWholeLines = false;
      return false;
    }
    this.#emit(record, this.#line);
    return true;
  }

  /** Reads on in the open object until it, or the chunk, ends. Returns where to go on. */
  #scanObject(text: string, from: number): number {
    const mayWrap = !this.#sawBareOp && this.#wrapperHead === null && this.#listLine === 0;
    let at = from;
    let isLineStart = this.#heldTail.endsWith("\n");
    for (;;) {
      // Without this, one torn line of JSON Lines would swallow all the lines after it.
      if (isLineStart && this.#oneOpALine && text[at] === "{") throw this.#error("invalid_json", CUT_LINE);
      const stop = this.#scanner.next(text, at);
      at = this.#scanner.position;
      const length = this.#held.length + at - from;
      if (length > MAX_OP_CHARS) this.#checkLength(length, text.slice(from));
      if (stop === "chunk_end") {
        this.#held += text.slice(from);
        this.#heldTail = (this.#heldTail + text.slice(Math.max(from, text.length - KEY_LOOKBACK))).slice(-KEY_LOOKBACK);
        return at;
      }
      if (stop === "closed") {
        const rest = text.slice(from, at);
        // A long number may have been cut in two with its chunk.
        this.#closeObject(this.#held === "" ? rest : quoteLongNumbers(this.#held + rest));
        return at;
      }
      if (stop === "too_deep") {
        throw this.#error(
          "too_large",
          `this op nests deeper than the limit of ${MAX_NESTING} levels. Flatten it, or leave the nested field out.`,
        );
      }
      isLineStart = stop === "line_end";
      if (isLineStart) {
        this.#line++;
      } else if (stop === "line_end_in_string") {
        throw this.#error("invalid_json", CUT_LINE);
      } else if (mayWrap && this.#followsOpsKey(text, from, at - 1)) {
        this.#wrapperHead = this.#held + text.slice(from, at - 1);
        this.#listLine = this.#line;
        this.#dropObject();
        return at;
      }
    }
  }

  #checkLength(length: number, rest: string): void {
    this.#holdsSpans ||= SPAN_DOCUMENT.test(this.#held + rest);
    if (this.#holdsSpans && length <= MAX_SPAN_DOCUMENT_CHARS) return;
    const problem = this.#holdsSpans
      ? `this document of spans is longer than the limit of ${pluralize(MAX_SPAN_DOCUMENT_CHARS, "character")}. Export the spans in batches, one on each line.`
      : `this op is longer than the limit of ${pluralize(MAX_OP_CHARS, "character")}. Record hashes in place of large values.`;
    throw this.#error("too_large", problem);
  }

  #followsOpsKey(text: string, from: number, bracket: number): boolean {
    const near = text.slice(Math.max(from, bracket - KEY_LOOKBACK), bracket);
    return OPS_KEY.test(near.length < KEY_LOOKBACK ? this.#heldTail + near : near);
  }

  #closeObject(json: string): void {
    const line = this.#objectLine;
    let record: object;
    try {
      record = JSON.parse(json);
    } catch (error) {
      throw this.#error("invalid_json", `this is not valid JSON: ${(error as Error).message}. Mend or remove this op.`);
    }
    this.#dropObject();
    if (this.#wrapperHead !== null && this.#listLine === 0) this.#wrapperHead = null;
    else this.#emit(record, line);
  }

  #dropObject(): void {
    this.#held = "";
    this.#heldTail = "";
    this.#holdsSpans = false;
    this.#objectLine = 0;
  }

  #emit(record: object, line: number): void {
    const isBare = this.#listLine === 0;
    if (isBare && !this.#sawBareOp) {
      this.#sawBareOp = true;
      this.#oneOpALine = line === this.#line;
    }
    this.#items++;
    const item = isBare && line > this.#lastOpLine ? 0 : this.#items;
    this.#lastOpLine = line;
    this.#onRecord(record, { source: this.#source, line, item });
  }

  #error(code: ErrorCode, problem: string): NoclobberError {
    const item = this.#listLine > 0 && this.#objectLine > 0 ? this.#items + 1 : 0;
    return inputError(code, { source: this.#source, line: this.#objectLine || this.#line, item }, problem);
  }
}
