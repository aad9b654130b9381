// Shortens names for a picture. Names that differ get labels that differ, wherever in them the difference is.
import { truncate } from "@noclobber/text";

/** How many characters before a difference are shown with it. */
const CONTEXT_CHARS = 3;

/** The end of a text, from an index on, without half of a surrogate pair. */
function textFrom(text: string, index: number): string {
  return text.slice(Math.max(0, index)).replace(/^[\udc00-\udfff]/, "");
}

function cutMiddle(name: string, maxChars: number): string {
  if (name.length <= maxChars) return name;
  const tailChars = Math.floor(maxChars / 2);
  return truncate(name, maxChars - tailChars) + textFrom(name, name.length - tailChars);
}

function commonPrefixLength([first = "", ...others]: readonly string[]): number {
  let length = 0;
  while (length < first.length && others.every((name) => name[length] === first[length])) length++;
  return length;
}

/** The start of a name, and then the part around an index. */
function cutAround(name: string, index: number, maxChars: number): string {
  const head = truncate(name, Math.floor(maxChars / 3));
  return truncate(head + textFrom(name, index - CONTEXT_CHARS), maxChars);
}

function findLabelCollisions(labels: ReadonlyMap<string, string>): string[][] {
  const groups = new Map<string, string[]>();
  for (const [name, label] of labels) {
    const group = groups.get(label) ?? [];
    group.push(name);
    groups.set(label, group);
  }
  return [...groups.values()].filter((names) => names.length > 1);
}

/** Gives each name a label of about `maxChars` characters at most. As a last resort, equal labels are numbered. */
export function distinctLabels(names: readonly string[], maxChars: number): Map<string, string> {
  const labels = new Map(names.map((name) => [name, cutMiddle(name, maxChars)]));
  for (const alike of findLabelCollisions(labels)) {
    const difference = commonPrefixLength(alike);
    for (const name of alike) labels.set(name, cutAround(name, difference, maxChars));
  }
  for (const alike of findLabelCollisions(labels)) {
    for (const [index, name] of alike.entries()) labels.set(name, `${labels.get(name)} #${index + 1}`);
  }
  return labels;
}
