import { expect, test } from "vitest";
import { describeKeyChange } from "./difference.js";

const differenceOf = (old_value, new_value, isWhole) =>
  describeKeyChange({ key: "k", old_value, new_value }, isWhole).difference;

test("two long lines are cut around the place where they differ", () => {
  const text = (word) => ({ body: `${"x".repeat(50_000)}${word}${"y".repeat(50_000)}` });
  const { lines, is_cut } = differenceOf(text("before"), text("after"));
  expect(lines.map(({ text }) => text)).toEqual([
    expect.stringMatching(/^\.body: "x{1,99}…x{1,99}beforey{1,600}…$/),
    expect.stringMatching(/^\.body: "x{1,99}…x{1,99}aftery{1,600}…$/),
  ]);
  expect(is_cut).toBe(true);
});

test("many removed lines do not hide the added one, and the whole difference can be had", () => {
  const many = Array.from({ length: 500 }, (_, index) => index);
  const { lines, is_cut } = differenceOf(many, ["new"]);
  expect([lines.length, lines.at(-1), is_cut]).toEqual([21, { sign: "+", text: 'item 1: "new"' }, true]);
  expect(differenceOf(many, ["new"], true)).toMatchObject({ lines: { length: 501 }, is_cut: false });
  expect(differenceOf([1], [2]).is_cut).toBe(false);
});
