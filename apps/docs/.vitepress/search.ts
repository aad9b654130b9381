// Makes the site's search put the answer first. A query that is exactly an error code, another name that a table
// defines, or the name of a page, leads to that row or page.
//
// Such a row or page gets a keyword in the index that no prose has: `§code§cannot_read`, or `§name§postgres`. Each
// query also looks for its own words in those two forms, with a boost that no ordinary match comes near.
import type { DefaultTheme, MarkdownEnv, MarkdownRenderer } from "vitepress";
import { type Cell, findTables, plainText, type Token } from "./tables.js";

const ERRORS_PAGE = "errors.md";
const SNAKE_CASE = /^[a-z\d]+(_[a-z\d]+)+$/;
/** The pages have no heading this deep, so an entry for a row never becomes the parent of a real section. */
const ENTRY_TAG = "h6";

interface IndexingEnv extends MarkdownEnv {
  /** Set when the page is rendered for the search index, and not for a reader. */
  isForSearch?: boolean;
}

function isOnlyCode({ content }: Cell): boolean {
  return /^[\s,]*$/.test(plainText(content.filter(({ type }) => type !== "code_inline")));
}

/**
 * The names that a row defines. On the page of errors, these are the codes in its first cell. Elsewhere, they are the
 * snake_case names in the cells before its first prose.
 */
function findDefinedNames(row: readonly Cell[], isErrorsPage: boolean): Token[] {
  const firstProseCell = row.findIndex((cell) => !isOnlyCode(cell));
  const cells = row.slice(0, isErrorsPage ? 1 : Math.max(0, firstProseCell));
  const names = cells.flatMap(({ content }) => content).filter(({ type }) => type === "code_inline");
  return names.filter(({ content }) => (isErrorsPage ? /^\w+$/ : SNAKE_CASE).test(content));
}

/** Takes a name as an anchor, with a number after it if the page has that anchor already. */
function claimAnchor(name: string, taken: Set<string | null>): string {
  let anchor = name;
  for (let number = 2; taken.has(anchor); number++) anchor = `${name}-${number}`;
  taken.add(anchor);
  return anchor;
}

/** Gives each name that a table's row defines an anchor, and in the search index an entry of its own. */
export function definingRows(md: MarkdownRenderer): void {
  md.core.ruler.push("defining_rows", (state) => {
    const { tokens } = state;
    const env: IndexingEnv = state.env;
    const isErrorsPage = env.relativePath === ERRORS_PAGE;
    const anchors = new Set(tokens.map((token) => token.attrGet("id")));
    for (const table of findTables(tokens)) {
      const entries = new state.Token("html_block", "", 0);
      for (const row of table.rows) {
        for (const name of findDefinedNames(row, isErrorsPage)) {
          const anchor = claimAnchor(name.content, anchors);
          name.attrSet("id", anchor);
          const keyword = `§${isErrorsPage ? "code" : "name"}§${name.content}`;
          // VitePress makes an entry of each heading that has a link, with the text up to the next heading.
          entries.content += `<${ENTRY_TAG}>${name.content}<a href="#${anchor}"></a></${ENTRY_TAG}>${keyword}\n`;
        }
      }
      if (!env.isForSearch) continue;
      const start = tokens.indexOf(table.tag);
      const nextHeading = tokens.findIndex(({ type }, index) => index > start && type === "heading_open");
      tokens.splice(nextHeading === -1 ? tokens.length : nextHeading, 0, entries);
    }
  });
}

/** Renders a page for the index. A page of the manual proper answers to the name of its file, and to its title. */
function renderForSearch(source: string, pageEnv: MarkdownEnv, md: Pick<MarkdownRenderer, "render">): string {
  const env: IndexingEnv = { ...pageEnv, isForSearch: true };
  const html = md.render(source, env);
  if (env.relativePath.includes("/")) return html;
  const names = [env.relativePath.replace(/\.md$/, ""), env.title ?? ""];
  const keywords = names.map((name) => `§name§${name.match(/[\p{L}\p{N}]+/gu)?.join("_") ?? ""}`);
  return html.replace("</h1>", `</h1>${keywords.join(" ")} `);
}

// VitePress sends the functions under `miniSearch` to the browser as text, so they can use nothing outside themselves.
export const search: NonNullable<DefaultTheme.Config["search"]> = {
  provider: "local",
  options: {
    _render: renderForSearch,
    miniSearch: {
      options: {
        tokenize: (text) =>
          (text.match(/[\p{L}\p{N}_§]+/gu) ?? []).flatMap((word) =>
            word.includes("_") && !word.startsWith("§") ? [word, ...word.split("_")] : [word],
          ),
      },
      searchOptions: {
        tokenize: (query) => {
          const words = query.match(/[\p{L}\p{N}]+/gu) ?? [];
          const snakeCaseNames = query.match(/[\p{L}\p{N}]+(_[\p{L}\p{N}]+)+/gu) ?? [];
          const keywords = [words.join("_"), ...snakeCaseNames].flatMap((name) => [`§code§${name}`, `§name§${name}`]);
          return words.length === 0 ? [] : [...new Set([...words, ...snakeCaseNames, ...keywords])];
        },
        prefix: (term) => !term.startsWith("§"),
        fuzzy: (term) => !term.startsWith("§") && 0.2,
        boostTerm: (term) => {
          if (term.startsWith("§code§")) return 1e6;
          return term.startsWith("§name§") ? 1e3 : 1;
        },
        boostDocument: (id, term) => {
          // An API listing has every word of its package, and explains none of them.
          if (id.startsWith("/api/")) return 0.1;
          // The row of `run_ended` is a poor answer to "run". Only the anchor of a row has an underscore.
          return id.includes("_") && !/[_§]/.test(term) ? 0.2 : 1;
        },
      },
    },
  },
};
