import { expect, test } from "vitest";
import { historyAfterReplacement } from "./history.js";
import { mergeTexts } from "./merge.js";
import { findStaleEdit } from "./stale.js";

/** Lines are written with `|` between them. */
const text = (lines) => lines.replace(/\||$/g, "\n");
const findStale = (texts, edited, repairedLines = []) =>
  findStaleEdit({ texts: texts.map(text), repairedLines }, text(edited));

test.for([
  ["lacks a line that arrived", ["a|b", "a|new|b"], "a|b|mine", { dropped: ["new"], revived: [] }],
  ["appends where the other side did", ["a", "a|note 1 of B"], "a|note 1 of A", { dropped: ["note 1 of B"] }],
  ["has a line that had gone", ["a|old|b", "a|b"], "a|old|b|mine", { dropped: [], revived: ["old"] }],
  ["has a line's earlier wording", ["a|x 1", "a|x 2"], "a|x 1|mine", { dropped: ["x 2"], revived: ["x 1"] }],
  ["is of the oldest of several", ["a", "a|p", "a|p|q"], "mine|a", { madeFrom: "a\n", dropped: ["p", "q"] }],
  ["is of the middle one", ["a", "a|p", "a|p|q"], "mine|a|p", { madeFrom: "a\np\n", dropped: ["q"] }],
  ["has other line ends", ["a|b", "a|new|b"], "a\r|b\r|mine\r", { dropped: ["new"] }],
])("an edit that %s is stale", ([, texts, edited, expected]) => {
  expect(findStale(texts, edited)).toMatchObject({ ...expected, isRepeat: false });
});

test.for([
  ["keeps all that arrived", ["a|b", "a|new|b"], "new|b|mine"],
  ["keeps a part of it", ["a", "a|p|q|r"], "a|q"],
  ["ticks off a task that arrived", ["a", "a|- [ ] buy tea"], "a|- [x] buy tea, green"],
  ["gives a changed line a third wording", ["a|count 5", "a|count 6"], "a|count 7"],
  ["is a new text altogether", ["a|b|c", "a|b|c|new"], "x|y"],
  ["only lacks a blank line that arrived", ["a|b", "a||b"], "a|b|mine"],
])("an edit that %s is not", ([, texts, edited]) => {
  expect(findStale(texts, edited)).toBeNull();
});

test("a second removal is meant, unless it brings new lines or drops more", () => {
  const texts = ["a|mine", "a|new|mine"];
  expect(findStale(texts, "a|mine", ["new"]).isRepeat).toBe(true);
  expect(findStale(texts, "a|mine|more", ["new"]).isRepeat).toBe(false);
  expect(findStale([...texts, "a|new|newer|mine"], "a|mine", ["new"]).isRepeat).toBe(false);
});

test("a history is bounded, and keeps its oldest text", () => {
  let history = null;
  for (let version = 0; version < 200; version++)
    history = historyAfterReplacement(history, `${version}`, `${version + 1}`);
  expect([history.texts.length, history.texts[0], history.texts.at(-1)]).toEqual([50, "0", "200"]);
});

test("a merge that was delivered already is recognised, and a real clash is not taken for one", () => {
  const merge = (...texts) => mergeTexts("a.md", ...texts.map(text));
  expect(merge("a", "a|ours", "a|theirs|ours|later")).toEqual({ clean: true, text: text("a|theirs|ours|later") });
  expect(merge("a|z", "a|1|2|z", "a|1|z")).toEqual({ clean: true, text: text("a|1|2|z") });
  expect(merge("a|b|c", "a|c", "a|B|c").clean).toBe(false);
  expect(merge("a|b|c", "a|new|c", "a|new|b|C").clean).toBe(false);
});
