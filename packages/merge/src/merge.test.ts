import { spawnSync } from "node:child_process";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyEdits, computeEdits } from "./edits.ts";
import { diffLines, MAX_MERGED_CHARS, mergeText, splitLines } from "./index.ts";

/** One line for each word. */
const text = (words) => words.replace(/(\S+) ?/g, "$1\n");
const merged = (...args) => {
  const result = mergeText(...args);
  return result.clean ? result.text : result.reason;
};

test.for([
  ["edits to different lines are both kept", "a b c d", "A b c d", "a b c D", "A b c D"],
  ["a deletion and an insertion elsewhere are both kept", "a b c d", "b c d", "a b c x d", "b c x d"],
  ["two appends are both kept, theirs first", "a", "a x", "a y z", "a y z x"],
  ["two appends to an empty file are both kept", "", "x", "y", "y x"],
  ["two appends that end as the base does are both kept whole", "a }", "A - a } x }", "a } y }", "A - a } y } x }"],
  ["two appends that only start alike are both kept whole", "a", "a - x", "a - y", "a - y - x"],
  ["the same change by both sides is made once", "0 b c", "1 b c", "1 b C", "1 b C"],
  ["an append that has the other side's in it is made once", "a", "a y x", "a y", "a y x"],
])("%s", ([, base, ours, theirs, expected]) => {
  expect(merged(text(base), text(ours), text(theirs))).toBe(text(expected));
});

test.for([
  ["different edits to one line", "a b c", "a x c", "a y c"],
  ["edits to neighbouring lines", "a b c", "A b c", "a B c"],
  ["an edit to a line that the other side deleted", "a b c", "a B c", "a c"],
  ["two appends that start with the same line", "a", "a x mine", "a x y"],
  ["an append that repeats a later line of the other side's", "a", "a y", "a x y"],
  ["two insertions at one place in the middle", "a b", "a x b", "a y b"],
  ["an edit among repeated lines, of which the other side deleted one", "a x x x x b", "a x x x b", "a y x x x b"],
])("%s: a conflict", ([, base, ours, theirs]) => {
  expect(merged(text(base), text(ours), text(theirs))).toBe("overlap");
});

test("two increments of a counter are a conflict where the same change may not be folded", () => {
  const options = { sameChange: "conflict" };
  expect(merged("0\n", "1\n", "1\n", options)).toBe("same_change");
  expect(merged(text("0 b c"), text("1 b c"), text("1 b C"), options)).toBe("same_change");
  expect(merged(text("a"), text("a tick"), text("a tick tick"), options)).toBe("same_change");
});

test.for([
  ["CRLF", "a\r\nb\r\n", "a\r\nb\r\nx\r\n", "a\r\nb\r\ny\r\n", "a\r\nb\r\ny\r\nx\r\n"],
  ["one side's change to LF", "a\r\nb\r\nc\r\n", "A\nb\nc\n", "a\r\nb\r\nC\r\n", "A\nb\nC\n"],
  ["mixed line ends", "a\r\nb\nc\r\n", "A\r\nb\nc\r\n", "a\r\nb\nC\n", "A\r\nb\nC\n"],
  ["a BOM", "\ufeffa\nb\nc\n", "\ufeffx\na\nb\nc\n", "\ufeffa\nb\nC\n", "\ufeffx\na\nb\nC\n"],
  ["a BOM that one side added", "a\nb\nc\n", "A\nb\nc\n", "\ufeffa\nb\nC\n", "\ufeffA\nb\nC\n"],
  ["a missing last newline", "a", "a\nx", "a\ny", "a\ny\nx"],
  ["a missing last newline, with CRLF", "a", "a\r\nx", "a\r\ny", "a\r\ny\r\nx"],
  ["a last newline that one side added", "a", "a\nx", "a\ny\n", "a\ny\nx\n"],
])("%s survives", ([, base, ours, theirs, expected]) => {
  expect(merged(base, ours, theirs)).toBe(expected);
});

test("a merged JSON file must still parse, and no key may hide another", () => {
  const options = { path: "config/App.JSON" };
  const base = text('{ "a":1, "b":2, "c":3 }');
  const ours = text('{ "x":"mine", "a":1, "b":2, "c":3 }');
  expect(JSON.parse(merged(base, ours, text('{ "a":1, "b":2, "y":["k\\":"], "c":3 }'), options))).toHaveProperty("y");
  expect(merged(base, ours, text('{ "a":1, "b":2, "x":"yours", "c":3 }'), options)).toBe("invalid_json");
  expect(merged("", "[1]\n", "[2]\n", options)).toBe("invalid_json");
  expect(merged("", "[1]\n", "[2]\n", { path: "log.jsonl" })).toBe("[2]\n[1]\n");
});

test("a text past the limit is refused", () => {
  expect(merged("a\n", "x".repeat(MAX_MERGED_CHARS + 1), "b\n")).toBe("too_large");
});

test("a large file that was reordered gets a coarse diff that is still right", () => {
  const before = Array.from({ length: 20_000 }, (_, line) => `${line}\n`);
  const after = before.toReversed();
  expect(diffLines(before, after)).toHaveLength(1);
  expect(applyEdits(before, computeEdits(before, after))).toBe(after.join(""));
});

const repetitive = fc.array(fc.constantFrom("a\n", "b\n", "c\n", "\n"), { maxLength: 12 });

test("a side's edits turn the base into that side, however its lines repeat", () => {
  fc.assert(
    fc.property(repetitive, repetitive, (base, side) => {
      expect(applyEdits(base, computeEdits(base, side))).toBe(side.join(""));
    }),
  );
});

/** A side: the base, with a few lines deleted and a few new ones put in. */
const splices = fc.array(fc.tuple(fc.nat(14), fc.nat(2), fc.nat(2)), { maxLength: 2 });
function edited(base, name, changes) {
  const lines = [...base];
  for (const [index, [at, deleted, added]] of changes.entries()) {
    lines.splice(at, deleted, ...Array.from({ length: added }, (_, line) => `${name}${index}.${line}\n`));
  }
  return lines;
}

test("a clean merge has every line as often as the two sides' changes add up to, and no other", () => {
  let clean = 0;
  fc.assert(
    fc.property(repetitive, splices, splices, (base, ourChanges, theirChanges) => {
      const ours = edited(base, "ours", ourChanges);
      const theirs = edited(base, "theirs", theirChanges);
      const result = mergeText(base.join(""), ours.join(""), theirs.join(""), { sameChange: "conflict" });
      if (!result.clean) return;
      if (ours.join("") !== base.join("") && theirs.join("") !== base.join("")) clean++;
      expect([...splitLines(result.text), ...base].sort()).toEqual([...ours, ...theirs].sort());
    }),
  );
  expect(clean).toBeGreaterThan(50);
});

test("where lines are distinct and only one side appends, the result is git's", () => {
  const folder = scratchFolder();
  const base = Array.from({ length: 20 }, (_, line) => `${line}\n`);
  fc.assert(
    fc.property(splices, splices, (ourChanges, theirChanges) => {
      const files = {
        base: base.join(""),
        ours: `${edited(base, "ours", ourChanges).join("")}appended\n`,
        theirs: edited(base, "theirs", theirChanges).join(""),
      };
      const git = spawnSync("git", ["merge-file", "-p", "ours", "base", "theirs"], {
        cwd: write(folder, files),
        encoding: "utf8",
      });
      expect(merged(files.base, files.ours, files.theirs)).toBe(git.status === 0 ? git.stdout : "overlap");
    }),
    { numRuns: 100 },
  );
});
