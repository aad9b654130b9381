// The real text files that the index is measured on, and words to look for in them.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { folderSource } from "@noclobber/epoch-index";
import { dice } from "@noclobber-tooling/testing/vectors";

const FILES = 20_000;
const DEFAULT_ROOTS = ["node_modules", "/usr/include", "/usr/share"];

export interface TextFile {
  readonly path: string;
  readonly text: string;
}

/** Real text files, in a seeded order. */
export function sampleRealFiles(): TextFile[] {
  const { uniform } = dice(1);
  const roots = process.env.TEXT_FOLDERS?.split(delimiter) ?? DEFAULT_ROOTS;
  const candidates = roots.flatMap((root, rootIndex) => {
    const source = folderSource(root, { ignore: false });
    return Array.from(source.list(), ({ key }) => ({ source, key, path: `${rootIndex}/${key}`, order: uniform() }));
  });
  const files: TextFile[] = [];
  for (const { source, key, path } of candidates.sort((a, b) => a.order - b.order)) {
    const content = source.read(key);
    if (content === undefined || !("text" in content)) continue;
    files.push({ path, text: content.text });
    if (files.length === FILES) return files;
  }
  throw new Error(
    `${roots.join(", ")} hold ${files.length} text files, and ${FILES} are needed. Name more folders in TEXT_FOLDERS.`,
  );
}

export function writeTree(folder: string, files: readonly TextFile[]): void {
  for (const { path, text } of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** Words of eight or more letters, from random places in random files. */
export function* sampleWords(files: readonly TextFile[]): Generator<string> {
  const { below } = dice(2);
  for (;;) {
    const words = files[below(files.length)]?.text.match(/[a-z_]{8,30}/gi) ?? [];
    if (words.length > 0) yield words[below(words.length)] as string;
  }
}
