// What users do to their files, and the record that says which bodies must survive it.
import assert from "node:assert/strict";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";

const NAMES = ["a.txt", "b.txt", "dir/c.txt"];

/** Each file's body, by name. */
export type Texts = ReadonlyMap<string, string>;

/** A side as its user sees it, who reads and saves files without the engine. */
export interface UserFolder {
  readonly name: string;
  texts(): Texts | Promise<Texts>;
  /** A body of null deletes the file. */
  save(name: string, body: string | null): unknown;
}

/** `folder` is the index of the folder in which a user makes the edit. */
export type Edit = { folder: number; name: string } & (
  | { kind: "write"; body: string }
  | { kind: "delete" }
  | { kind: "rename"; to: string }
);

/** Gives a seeded random whole number from 0 up to `bound`, which is left out. */
export type RandomBelow = (bound: number) => number;

export function createRandom(seed: number): RandomBelow {
  const generator = mersenne(seed);
  return (bound) => uniformInt(generator, 0, bound - 1);
}

/** One to three operations. `label` makes their bodies unique; half are of one length, so that sizes give nothing away. */
export function randomEdits(randomBelow: RandomBelow, folderCount: number, label: string): Edit[] {
  const pickName = (): string => NAMES[randomBelow(NAMES.length)] as string;
  return Array.from({ length: 1 + randomBelow(3) }).flatMap((_, number): Edit[] => {
    const folder = randomBelow(folderCount);
    const name = pickName();
    const to = pickName();
    const body = `body ${label}.${number}`.padEnd(20 + randomBelow(2) * randomBelow(9), "-");
    const rename: Edit = { folder, name, kind: "rename", to };
    // A choice is listed several times to make it likelier.
    const choices: Edit[][] = [
      ...Array<Edit[]>(3).fill([{ folder, name, kind: "write", body }]),
      [{ folder, name, kind: "delete" }],
      ...Array<Edit[]>(4).fill([rename]),
      [rename, { folder, name: randomBelow(2) === 0 ? name : to, kind: "write", body }],
    ];
    return choices[randomBelow(choices.length)] as Edit[];
  });
}

/** Every body that was written, and those that a user overwrote or deleted. */
export class Ledger {
  readonly written: Set<string>;
  readonly discarded: Set<string>;

  constructor(written: Iterable<string> = [], discarded: Iterable<string> = []) {
    this.written = new Set(written);
    this.discarded = new Set(discarded);
  }

  /** Records an edit of a folder that holds `texts`. Returns the saves that make it, or null if it can have no effect. */
  record(edit: Edit, texts: Texts): [name: string, body: string | null][] | null {
    const body = edit.kind === "write" ? edit.body : texts.get(edit.name);
    if (body === undefined) return null;
    const target = edit.kind === "rename" ? edit.to : edit.name;
    const old = texts.get(target);
    if (old !== undefined && !(edit.kind === "rename" && target === edit.name)) this.discarded.add(old);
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
    for (const body of this.written) assert(bodies.has(body) || this.discarded.has(body), `Lost: ${body}`);
  }

  /** Once all passes are over, nothing may be invented, the sides must agree, and nothing may be lost. */
  checkSettled(sides: readonly Texts[]): void {
    for (const texts of sides) this.checkNothingInvented(texts);
    checkConverged(sides);
    this.checkNothingLost(sides[0] as Texts);
  }
}

export function checkConverged([first, ...others]: readonly Texts[]): void {
  const format = (texts: Texts | undefined): string => JSON.stringify([...(texts ?? [])].sort());
  for (const other of others)
    assert(format(other) === format(first), `Diverged: ${format(first)} beside ${format(other)}`);
}

export function describeEdit(edit: Edit): string {
  if (edit.kind === "write") return `write ${edit.name}: ${edit.body}`;
  return edit.kind === "delete" ? `delete ${edit.name}` : `rename ${edit.name} to ${edit.to}`;
}
