import fc from "fast-check";
import { expect, test } from "vitest";
import { NameLists } from "./name-lists.js";
import { NameInterner } from "./names.js";

function numbersOf(texts, names) {
  const lists = new NameLists(names);
  lists.add(texts);
  return [...lists.build().items];
}

test("names are numbered as a Map numbers them, and come back whole", () => {
  const unit = fc.constantFrom("a", "b", "\0", "\uffff", "\ud800", "设");
  const text = fc
    .tuple(fc.constantFrom(0, 0, 61, 200), fc.string({ unit, maxLength: 5 }))
    .map(([pad, end]) => "x".repeat(pad) + end);
  fc.assert(
    fc.property(fc.array(text, { maxLength: 200, size: "max" }), (texts) => {
      const names = new NameInterner();
      const distinct = [...new Set(texts)];
      expect(numbersOf(texts, names)).toEqual(texts.map((one) => distinct.indexOf(one)));
      expect(distinct.map((_, number) => names.textOf(number))).toEqual(distinct);
    }),
  );
});

test("names whose 32-bit hashes collide stay apart", () => {
  // Among this many, some thirty pairs share a hash.
  const names = new NameInterner();
  numbersOf(
    Array.from({ length: 500_000 }, (_, index) => `name ${1_000_000 + index}`),
    names,
  );
  expect(names.size).toBe(500_000);
});
