import fc from "fast-check";
import { expect, test } from "vitest";
import { runPass } from "../engine.js";
import { createMemoryEngine, MemorySide } from "../sides/memory.js";

const NAMES = [
  "a",
  "A",
  "a (conflict)",
  "a-wal",
  "a-shm",
  "a.md",
  "d",
  "d/a",
  "d/b",
  "D/c",
  "d/e/f",
  "\u00f6",
  "o\u0308",
  "\uffff",
  "😀",
];
const KINDS = [{}, { hasFolders: false }, { ignoresCase: true }, { hasFolders: false, canMove: false }];

/** Plays rounds of edits, and returns each pass's report and what the sides then hold. */
async function play(kind, rounds, skipsUnchangedFiles) {
  const sides = [new MemorySide("local"), new MemorySide("remote", kind)];
  const engine = createMemoryEngine(...sides);
  const { state } = engine;
  const manifests = state.manifests.bind(state);
  if (!skipsUnchangedFiles) state.manifests = () => ({ ...manifests(), alwaysRelevant: state.files() });
  const outcomes = [];
  for (const edits of rounds) {
    for (const [side, name, body] of edits) {
      const isUnderFile = [...sides[side].texts().keys()].some((file) =>
        name.toLowerCase().startsWith(`${file.toLowerCase()}/`),
      );
      if (!isUnderFile) sides[side].save(name, body);
    }
    const report = await runPass(engine, { allowMassDelete: true });
    const sorted = (list) => list.map((item) => JSON.stringify(item)).sort();
    outcomes.push(
      [report.actions, report.skipped, report.errors, report.unresolved, ...sides.map((side) => [...side.texts()])].map(
        sorted,
      ),
    );
  }
  state.close();
  return outcomes;
}

test("a pass that leaves out the quiet files does just what one with all of them does", async () => {
  const edit = fc.tuple(fc.nat(1), fc.constantFrom(...NAMES), fc.constantFrom("1", "1", "2", "33", null));
  const rounds = fc.array(fc.array(edit, { minLength: 1, maxLength: 5 }), { minLength: 4, maxLength: 6 });
  const property = fc.asyncProperty(fc.constantFrom(...KINDS), rounds, async (kind, edits) => {
    expect(await play(kind, edits, true)).toEqual(await play(kind, edits, false));
  });
  await fc.assert(property, { numRuns: Number(process.env.FC_RUNS ?? 100) });
});
