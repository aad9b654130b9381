// Markdown plugins that add the markup with which theme/site.css keeps tables and code readable on a phone.
import type { MarkdownRenderer } from "vitepress";
import { findTables, plainText, type Table } from "./tables.js";

/** A table whose columns are wider than this in all would not fit a phone. */
const MAX_GRID_CHARS = 48;
const CELL_PADDING_CHARS = 3;
/** A word of code up to this long fits on one line of a phone, even in a heading. */
const MAX_SHORT_WORD_CHARS = 20;
/** A part of a word up to this long fits on one line of a phone's body text. */
const MAX_UNBROKEN_CHARS = 30;

/** A heading may wrap, so only its longest word counts. */
function widthInChars({ header, rows }: Table): number {
  const columnWidths = header.map((heading, column) => {
    const texts = [
      ...plainText(heading.content).split(" "),
      ...rows.map((row) => plainText(row[column]?.content ?? [])),
    ];
    return Math.max(...texts.map(({ length }) => length)) + CELL_PADDING_CHARS;
  });
  return columnWidths.reduce((sum, width) => sum + width, 0);
}

/** Lets a wide table show each row as a block, in which every cell is labelled with its column's heading. */
export function stackableTables(md: MarkdownRenderer): void {
  md.core.ruler.push("stackable_tables", ({ tokens }) => {
    for (const table of findTables(tokens).filter((table) => widthInChars(table) > MAX_GRID_CHARS)) {
      const labels = table.header.map(({ content }) => plainText(content));
      for (const row of table.rows) {
        for (const [column, { tag }] of row.entries()) tag.attrSet("data-label", labels[column] ?? "");
      }
    }
  });
}

/** Keeps a browser from breaking `--dry-run` at a hyphen. A long word, such as a path, may break after punctuation. */
export function unbrokenCode(md: MarkdownRenderer): void {
  const { escapeHtml } = md.utils;
  const renderPart = (part: string): string =>
    part.length <= MAX_UNBROKEN_CHARS ? `<span class="word">${escapeHtml(part)}</span>` : escapeHtml(part);
  const renderWord = (word: string): string => {
    const parts = word.length <= MAX_SHORT_WORD_CHARS ? [word] : word.split(/(?<=[/.,:=(|])(?=[\w<])/);
    return parts.map(renderPart).join("<wbr>");
  };
  md.renderer.rules.code_inline = (tokens, index, _options, _env, renderer) => {
    const token = tokens[index];
    if (token === undefined) return "";
    return `<code${renderer.renderAttrs(token)}>${token.content.replace(/\S+/g, renderWord)}</code>`;
  };
}
