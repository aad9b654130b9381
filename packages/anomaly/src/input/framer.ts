import { errorMessage } from "@noclobber/errors";
import { pluralize, quote } from "@noclobber/text";
import { type ErrorCode, type InputLocation, inputError, type NoclobberError } from "../errors.js";
import { MAX_NESTING, MAX_OP_CHARS, MAX_SPAN_DOCUMENT_CHARS } from "../limits.js";
import { quoteLongNumbers } from "./long-numbers.js";
import { Scanner } from "./scanner.js";

const OPS_KEY = /[{,]\s*"ops"\s*:\s*$/i;
const MENTIONS_OPS = /"ops"/i;
/** Matches the start of a document of spans. Such a document holds a whole batch, so it may be longer than an op. */
const SPAN_DOCUMENT = /^\{\s*"(?:resourceSpans|batches|trace|observations|data)"\s*:\s*[[{]\s*[{"]/;
const BYTE_ORDER_MARK = "\ufeff";
/** A line this short cannot nest deeper than the limit, so it is parsed without a scan. */
const SHORT_LINE_CHARS = 2 * MAX_NESTING;
/** How far before a `[` to look for `"ops":`, allowing for indentation. */
const KEY_LOOKBACK_CHARS = 256;
/** How much of some unexpected text an error shows. */
const EXCERPT_CHARS = 40;
const UNFINISHED_LINE_MESSAGE =
  "this is not valid JSON: a string or bracket is still open where the line ends. Mend or remove this op.";
const FORMATS_MESSAGE = 'A trace is JSON Lines, a JSON array of ops, or {"ops": [...]}.';

/** The index of the next line feed, or Infinity if the line does not end in this text. */
function endOfLine(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end === -1 ? Number.POSITIVE_INFINITY : end;
}

/**
 * Splits a stream of text, in chunks of any size, into the JSON objects that are its ops. The text may be JSON Lines, a
 * JSON array, or an `{"ops": [...]}` wrapper.
 */
export class Framer {
  readonly #source: string | undefined;
  readonly #onRecord: (record: object, location: InputLocation) => void;
  readonly #scanner = new Scanner();

  #line = 1;
  #endedInCarriageReturn = false;
  #opCount = 0;
  #lastOpLine = 0;
  /** Whether an op has come outside any list. Until then, an object at the top level may be a wrapper. */
  #hasTopLevelOp = false;
  /** Whether the first such op fitted on one line, so that the text counts as JSON Lines. */
  #isJsonLines = false;
  /** Whether to try each line with `JSON.parse` before scanning it. The first failure turns this off. */
  #parsesWholeLines = true;

  /** The line on which the open list of ops began, or 0. */
  #listLine = 0;
  /** The wrapper's text before its list. It is kept to check that the wrapper around the list is valid JSON too. */
  #wrapperHead: string | null = null;

  /** The text of the open object, from earlier chunks. */
  #buffer = "";
  /** The line on which the open object began, or 0 if none is open. */
  #objectLine = 0;
  /** The end of `#buffer`. It is kept separately, because slicing a growing string copies all of it. */
  #bufferTail = "";
  #isSpanDocument = false;

  constructor(source: string | undefined, onRecord: (record: object, location: InputLocation) => void) {
    this.#source = source;
    this.#onRecord = onRecord;
  }

  /** Starts in the middle of a file of JSON Lines. */
  startAtLine(line: number): void {
    this.#line = line;
    this.#hasTopLevelOp = true;
    this.#isJsonLines = true;
  }

  /** Whether the text so far has left the framer in the state that `startAtLine(line)` sets. */
  isAtLine(line: number): boolean {
    return this.#line === line && this.#isJsonLines && this.#objectLine === 0 && this.#listLine === 0;
  }

  write(chunk: string): void {
    const text = quoteLongNumbers(this.#normalizeLineEnds(chunk));
    let lineEnd = -1;
    let index = 0;
    while (index < text.length) {
      if (this.#objectLine > 0) {
        index = this.#scanObject(text, index);
      } else if (text[index] !== "{") {
        this.#readSeparator(text, index++);
      } else {
        if (lineEnd < index) lineEnd = endOfLine(text, index);
        const wasParsed = lineEnd - index <= SHORT_LINE_CHARS && this.#parseLine(text.slice(index, lineEnd));
        if (wasParsed) index = lineEnd;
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

  #normalizeLineEnds(chunk: string): string {
    const text = this.#endedInCarriageReturn && chunk[0] === "\n" ? chunk.slice(1) : chunk;
    if (chunk !== "") this.#endedInCarriageReturn = chunk.endsWith("\r");
    return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  }

  /** Handles one character that is outside any object. */
  #readSeparator(text: string, index: number): void {
    const character = text[index];
    if (character === "\n") {
      this.#line++;
    } else if (character === "[" && this.#listLine === 0) {
      this.#listLine = this.#line;
    } else if (character === "]" && this.#listLine > 0) {
      this.#closeList();
    } else if (character !== "," && character !== " " && character !== "\t" && character !== BYTE_ORDER_MARK) {
      const found = text.slice(index, index + EXCERPT_CHARS).split("\n", 1)[0] ?? "";
      throw this.#error(
        "invalid_json",
        `expected an op, which starts with "{", but found ${quote(found)}. ${FORMATS_MESSAGE}`,
      );
    }
  }

  #closeList(): void {
    this.#listLine = 0;
    if (this.#wrapperHead === null) return;
    this.#openObject(1);
    this.#buffer = `${this.#wrapperHead}[]`;
  }

  #openObject(depth: number): void {
    this.#objectLine = this.#line;
    this.#scanner.start(depth);
  }

  /** The fast path, for a short line that is one whole op. Returns false if the line has to be scanned. */
  #parseLine(line: string): boolean {
    if (!this.#parsesWholeLines || this.#listLine > 0 || !line.endsWith("}")) return false;
    if (!this.#hasTopLevelOp && MENTIONS_OPS.test(line)) return false;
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

  /** Scans the open object until it ends, or the chunk does. Returns the index at which to continue. */
  #scanObject(text: string, from: number): number {
    const mayBeWrapper = !this.#hasTopLevelOp && this.#wrapperHead === null && this.#listLine === 0;
    let index = from;
    let isLineStart = this.#bufferTail.endsWith("\n");
    for (;;) {
      // Without this, one torn line of JSON Lines would swallow all the lines after it.
      if (isLineStart && this.#isJsonLines && text[index] === "{")
        throw this.#error("invalid_json", UNFINISHED_LINE_MESSAGE);
      const stop = this.#scanner.next(text, index);
      index = this.#scanner.position;
      const length = this.#buffer.length + index - from;
      if (length > MAX_OP_CHARS) this.#checkLength(length, text.slice(from));
      if (stop === "chunk_end") {
        this.#buffer += text.slice(from);
        this.#bufferTail = (this.#bufferTail + text.slice(Math.max(from, text.length - KEY_LOOKBACK_CHARS))).slice(
          -KEY_LOOKBACK_CHARS,
        );
        return index;
      }
      if (stop === "closed") {
        const unbuffered = text.slice(from, index);
        // A long number may have been split between two chunks, so the whole text is checked again.
        this.#closeObject(this.#buffer === "" ? unbuffered : quoteLongNumbers(this.#buffer + unbuffered));
        return index;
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
        throw this.#error("invalid_json", UNFINISHED_LINE_MESSAGE);
      } else if (mayBeWrapper && this.#followsOpsKey(text, from, index - 1)) {
        this.#wrapperHead = this.#buffer + text.slice(from, index - 1);
        this.#listLine = this.#line;
        this.#resetObject();
        return index;
      }
    }
  }

  #checkLength(length: number, unbuffered: string): void {
    this.#isSpanDocument ||= SPAN_DOCUMENT.test(this.#buffer + unbuffered);
    if (this.#isSpanDocument && length <= MAX_SPAN_DOCUMENT_CHARS) return;
    const problem = this.#isSpanDocument
      ? `this document of spans is longer than the limit of ${pluralize(MAX_SPAN_DOCUMENT_CHARS, "character")}. Export the spans in batches, one on each line.`
      : `this op is longer than the limit of ${pluralize(MAX_OP_CHARS, "character")}. Record hashes in place of large values.`;
    throw this.#error("too_large", problem);
  }

  #followsOpsKey(text: string, from: number, bracket: number): boolean {
    const preceding = text.slice(Math.max(from, bracket - KEY_LOOKBACK_CHARS), bracket);
    return OPS_KEY.test(preceding.length < KEY_LOOKBACK_CHARS ? this.#bufferTail + preceding : preceding);
  }

  #closeObject(json: string): void {
    const line = this.#objectLine;
    let record: object;
    try {
      record = JSON.parse(json);
    } catch (error) {
      throw this.#error("invalid_json", `this is not valid JSON: ${errorMessage(error)}. Mend or remove this op.`);
    }
    this.#resetObject();
    if (this.#wrapperHead !== null && this.#listLine === 0) this.#wrapperHead = null;
    else this.#emit(record, line);
  }

  #resetObject(): void {
    this.#buffer = "";
    this.#bufferTail = "";
    this.#isSpanDocument = false;
    this.#objectLine = 0;
  }

  #emit(record: object, line: number): void {
    const isTopLevel = this.#listLine === 0;
    if (isTopLevel && !this.#hasTopLevelOp) {
      this.#hasTopLevelOp = true;
      this.#isJsonLines = line === this.#line;
    }
    this.#opCount++;
    const item = isTopLevel && line > this.#lastOpLine ? 0 : this.#opCount;
    this.#lastOpLine = line;
    this.#onRecord(record, { source: this.#source, line, item });
  }

  #error(code: ErrorCode, problem: string): NoclobberError {
    const item = this.#listLine > 0 && this.#objectLine > 0 ? this.#opCount + 1 : 0;
    return inputError(code, { source: this.#source, line: this.#objectLine || this.#line, item }, problem);
  }
}
