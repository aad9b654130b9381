// What a file's name says about it.
import { basename, extname } from "node:path/posix";

/** Any other extension is its own language's name, such as `go`, `java` or `json`. */
const EXTENSIONS: Record<string, string> = {
  typescript: "ts tsx mts cts",
  javascript: "js jsx mjs cjs",
  python: "py pyi",
  rust: "rs",
  ruby: "rb",
  c: "h",
  cpp: "cc cxx hpp hh c++",
  csharp: "cs",
  kotlin: "kt kts",
  perl: "pl pm",
  haskell: "hs",
  elixir: "ex exs",
  shell: "sh bash zsh",
  html: "htm",
  markdown: "md mdx",
  yaml: "yml",
  json: "jsonc jsonl",
  text: "txt",
};
const LANGUAGES = new Map(
  Object.entries(EXTENSIONS).flatMap(([language, extensions]) =>
    extensions.split(" ").map((extension) => [extension, language]),
  ),
);

const TEST = /(^|\/)(tests?|__tests__)\/|[._-](test|spec)\.\w+$|(^|\/)test_[^/]*$/i;
const DOCS = /\.(md|mdx|markdown|rst|adoc|org|txt)$|^(readme|licen[cs]e|copying|changelog|notice|authors)$/i;
const CONFIG =
  /\.(json[c5]?|ya?ml|toml|ini|cfg|conf|xml|lock|env|properties|config\.\w+)$|^\.|^(dockerfile|makefile|requirements\.txt|cmakelists\.txt)$/i;

/** The language that an extension, or a language's own name, stands for. */
export function languageNamed(name: string): string {
  const bare = name.toLowerCase().replace(/^\./, "");
  return LANGUAGES.get(bare) ?? bare;
}

export function languageOf(path: string): string | undefined {
  return languageNamed(extname(path)) || undefined;
}

export function categoryOf(path: string): "code" | "test" | "docs" | "config" {
  if (TEST.test(path)) return "test";
  if (CONFIG.test(basename(path))) return "config";
  return DOCS.test(basename(path)) ? "docs" : "code";
}
