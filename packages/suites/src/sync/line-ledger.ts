// The record that says which lines must survive merging.
import assert from "node:assert/strict";
import { checkConverged, type Texts } from "./edits.js";

export function splitLines(text: string): string[] {
  return text.split("\n").slice(0, -1);
}

export function joinLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

/** Every line that was written, each of them once, and those that a user removed. */
export class LineLedger {
  readonly written = new Set<string>();
  readonly removed = new Set<string>();

  constructor(lines: Iterable<string>) {
    for (const line of lines) this.written.add(line);
  }

  checkNothingInvented(texts: Texts): void {
    for (const [name, text] of texts) {
      const lines = splitLines(text);
      assert(joinLines(lines) === text, `Invented: ${name} ends in the middle of a line`);
      for (const line of lines) assert(this.written.has(line), `Invented: ${name} holds "${line}", which nobody wrote`);
      assert(new Set(lines).size === lines.length, `Invented: ${name} holds a line twice: ${JSON.stringify(text)}`);
    }
  }

  checkSettled(sides: readonly Texts[]): void {
    for (const texts of sides) this.checkNothingInvented(texts);
    checkConverged(sides);
    const live = new Set([...(sides[0] ?? []).values()].flatMap(splitLines));
    for (const line of this.written) assert(live.has(line) || this.removed.has(line), `Lost: ${line}`);
  }
}
