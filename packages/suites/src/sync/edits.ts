// What users do to their files, and the record that says which bodies must survive it.
import assert from "node:assert/strict";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";

const NAMES = ["a.txt", "b.txt", "dir/c.txt"];

/** Each file's body, by name. */
export type Texts = ReadonlyMap<string, string>;

/** A user's way to a side, which goes round the engine. */
export interface Desk {
  readonly name: string;
  texts(): Texts | Promise<Texts>;
  /** Null deletes. */
  save(name: string, body: string | null): unknown;
}

export type Edit = { desk: number; name: string } & (
  | { kind: "write"; body: string }
  | { kind: "delete" }
  | { kind: "rename"; to: string }
);

export type Dice = (bound: number) => number;

export function diceOf(seed: number): Dice {
  const generator = mersenne(seed);
  return (bound) => uniformInt(generator, 0, bound - 1);
}

/** One to three operations. `label` makes their bodies unique; half are of one length, so that sizes give nothing away. */
export function randomEdits(below: Dice, desks: number, label: string): Edit[] {
  const pick = (): string => NAMES[below(NAMES.length)] as string;
  return Array.from({ length: 1 + below(3) }).flatMap((_, number): Edit[] => {
    const [desk, name, to] = [below(desks), pick(), pick()];
    const body = `body ${label}.${number}`.padEnd(20 + below(2) * below(9), "-");
    const rename: Edit = { desk, name, kind: "rename", to };
    const choices: Edit[][] = [
      ...Array(3).fill([{ desk, name, kind: "write", body }]),
      [{ desk, name, kind: "delete" }],
      ...Array(4).fill([rename]),
      [rename, { desk, name: below(2) === 0 ? name : to, kind: "write", body }],
    ];
    return choices[below(choices.length)] as Edit[];
  });
}

/** Every body that was written, and those that a user overwrote or deleted. */
export class Ledger {
  readonly written: Set<string>;
  readonly doomed: Set<string>;

  constructor(written: Iterable<string> = [], doomed: Iterable<string> = []) {
    this.written = new Set(written);
    this.doomed = new Set(doomed);
  }

  /** `texts` is what the desk holds now. Returns the saves that make the edit, or null if it can have no effect. */
  note(edit: Edit, texts: Texts): [name: string, body: string | null][] | null {
    const body = edit.kind === "write" ? edit.body : texts.get(edit.name);
    if (body === undefined) return null;
    const target = edit.kind === "rename" ? edit.to : edit.name;
    const old = texts.get(target);
    if (old !== undefined && !(edit.kind === "rename" && target === edit.name)) this.doomed.add(old);
    if (edit.kind === "write") this.written.add(body);
    if (edit.kind === "delete") return [[target, null]];
    return target === edit.name
      ? [[target, body]]
      : [
          [target, body],
          [edit.name, null],
        ];
  }

  checkNothingInvented(texts: Texts): void {
    for (const [name, body] of texts)
      assert(this.written.has(body), `Invented: ${name} holds ${JSON.stringify(body)}, which nobody wrote`);
  }

  checkNothingLost(texts: Texts): void {
    const bodies = new Set(texts.values());
    for (const body of this.written) assert(bodies.has(body) || this.doomed.has(body), `Lost: ${body}`);
  }

  /** Invariants 1 to 3, once all has settled. */
  checkSettled(all: readonly Texts[]): void {
    for (const texts of all) this.checkNothingInvented(texts);
    checkConverged(all);
    this.checkNothingLost(all[0] as Texts);
  }
}

export function checkConverged([first, ...others]: readonly Texts[]): void {
  const shown = (texts: Texts | undefined): string => JSON.stringify([...(texts ?? [])].sort());
  for (const other of others) assert(shown(other) === shown(first), `Diverged: ${shown(first)} beside ${shown(other)}`);
}

export function describeEdit(edit: Edit): string {
  if (edit.kind === "write") return `write ${edit.name}: ${edit.body}`;
  return edit.kind === "delete" ? `delete ${edit.name}` : `rename ${edit.name} to ${edit.to}`;
}
