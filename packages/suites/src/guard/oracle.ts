// Judges a run from the disk and from what each model was shown. It shares no code with the guard's rule: every line
// in a run is unique, so sets of lines are enough, with no diff and no view.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { COMMITTED_LINES, type Project, splitLines } from "./project.js";

export class Oracle {
  readonly #project: Project;
  /** The lines that each agent has been shown by a read, or has written. */
  readonly #known = new Map<string, Set<string>>();
  #increments = 0;

  constructor(project: Project) {
    this.#project = project;
  }

  #lines(): string[] {
    return splitLines(readFileSync(this.#project.notes, "utf8"));
  }

  #knownTo(agent: string): Set<string> {
    const known = this.#known.get(agent) ?? new Set(COMMITTED_LINES);
    this.#known.set(agent, known);
    return known;
  }

  markAsSeen(agent: string, lines: readonly string[]): void {
    for (const line of lines) this.#knownTo(agent).add(line);
  }

  /** Runs a tool, and returns the lines that it removed though the agent had never been shown them. */
  linesLostBy(agent: string, effect: () => void): string[] {
    const before = this.#lines();
    effect();
    const after = this.#lines();
    return before.filter((line) => !after.includes(line) && !this.#knownTo(agent).has(line));
  }

  checkRestored(agent: string, lost: readonly string[]): void {
    const missing = lost.filter((line) => !this.#lines().includes(line));
    assert.ok(missing.length === 0, `The copy did not restore ${JSON.stringify(missing)}, which ${agent} removed.`);
  }

  countIncrement(): void {
    this.#increments++;
  }

  checkCounter(): void {
    const count = Number(readFileSync(this.#project.counter, "utf8"));
    assert.ok(count === this.#increments, `An update was lost: ${this.#increments} increments left ${count}.`);
  }
}
