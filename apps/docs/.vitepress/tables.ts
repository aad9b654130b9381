// Finds the tables in markdown-it's flat list of a page's tokens.
import type { MarkdownRenderer } from "vitepress";

export type Token = ReturnType<MarkdownRenderer["parse"]>[number];

export interface Cell {
  /** The token that opens it, which takes its attributes. */
  readonly tag: Token;
  readonly content: readonly Token[];
}

export interface Table {
  readonly tag: Token;
  readonly header: Cell[];
  readonly rows: Cell[][];
}

export function plainText(content: readonly Token[]): string {
  return content
    .filter(({ type }) => type.startsWith("text") || type === "code_inline")
    .map((token) => token.content)
    .join("");
}

export function findTables(tokens: readonly Token[]): Table[] {
  const tables: Table[] = [];
  for (const [index, tag] of tokens.entries()) {
    if (tag.type === "table_open") tables.push({ tag, header: [], rows: [] });
    const table = tables.at(-1);
    const next = tokens[index + 1];
    const cell = { tag, content: next?.children ?? [] };
    if (tag.type === "tr_open" && next?.type === "td_open") table?.rows.push([]);
    if (tag.type === "th_open") table?.header.push(cell);
    if (tag.type === "td_open") table?.rows.at(-1)?.push(cell);
  }
  return tables;
}
