// The text of a note. Whatever the agents wrote stays text: it cannot become HTML, an image or a link.

import type { Entity, Relation } from "@noclobber/mcp/internal/store";
import type { Item } from "@noclobber/memory";
import { escapeControls } from "@noclobber/text";
import { escapeKeepingLayout } from "../../terminal/format.js";

/** What Markdown or Obsidian acts on inside a line, and at its start. */
const INLINE_MARKS = /[\\`*_[\]<>#|~$&^]|%(?=%)|=(?==)/g;
const BLOCK_MARKS = /^(\d*)([-+=]|(?<=\d)[.)](?= |$))/;

function escapeMarkdown(line: string): string {
  const inline = escapeControls(line.replace(INLINE_MARKS, "\\$&"));
  return inline.trim().replace(BLOCK_MARKS, "$1\\$2");
}

function listItem(text: string): string {
  const [first = "", ...laterLines] = text.split(/\r?\n/).map(escapeMarkdown);
  return [`- ${first}`, ...laterLines.map((line) => (line === "" ? "" : `  ${line}`))].join("\n");
}

function section(heading: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : ["", `## ${heading}`, "", ...lines];
}

/** A note's YAML front matter. A JSON string is a valid YAML string too. */
function frontMatter(fields: Record<string, string | null>): string[] {
  const lines = Object.entries(fields).map(([name, value]) => {
    const quoted = escapeControls(JSON.stringify(value)).replaceAll("<", "\\u003c");
    return `${name}: ${quoted.replaceAll("[[", "\\u005b[")}`;
  });
  return ["---", ...lines, "---", ""];
}

export interface Links {
  readonly outbound: readonly Relation[];
  readonly inbound: readonly Relation[];
  /** The file name of each entity's note. */
  readonly fileNames: ReadonlyMap<string, string>;
}

export function renderEntityNote(
  { name, entityType, observations }: Entity,
  { outbound, inbound, fileNames }: Links,
): string {
  const link = (entity: string): string => `[[${fileNames.get(entity)}]]`;
  const relations = [
    ...outbound.map(({ relationType, to }) => `- ${escapeMarkdown(relationType)} ${link(to)}`),
    ...inbound.map(({ relationType, from }) => `- ${link(from)} ${escapeMarkdown(relationType)} this`),
  ];
  return [
    ...frontMatter({ name, type: entityType }),
    `# ${escapeMarkdown(name)}`,
    ...section("Observations", observations.map(listItem)),
    ...section("Relations", relations),
  ].join("\n");
}

export function renderKeyNote({ key, value, agent }: Item): string {
  const isText = typeof value === "string";
  const lines = (isText ? value : JSON.stringify(value, null, 2)).split(/\r?\n/);
  const text = escapeKeepingLayout(lines.join("\n"));
  // A fence has at least three backticks, and more than any run of them in the text.
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  const block = [`${fence}${isText ? "text" : "json"}`, text, fence];
  return [...frontMatter({ key, agent }), `# ${escapeMarkdown(key)}`, "", ...block].join("\n");
}
