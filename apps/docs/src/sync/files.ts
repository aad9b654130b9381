/** Each file's contents, by its path. */
export type Files = Map<string, string>;

const MAX_FILES = 200;

/** Why a path cannot be added to some files, or null if it can. */
function findProblem(path: string, files: Files): string | null {
  if (path.split("/").some((part) => ["", ".", ".."].includes(part)))
    return "write a path, such as notes/todo.md, then a colon and its contents.";
  if ([...files.keys()].some((other) => `${other}/`.startsWith(`${path}/`) || path.startsWith(`${other}/`)))
    return "that path is taken by another file or folder.";
  return files.size >= MAX_FILES ? `this page takes up to ${MAX_FILES} files.` : null;
}

/** Parses lines of `path: contents`. An error names the text box by `label`. */
export function parseFiles(text: string, label: string): Files {
  const files: Files = new Map();
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    if (line.trim() === "") continue;
    const [name = "", contents = ""] = line.split(/:(.*)/s).map((part) => part.trim());
    // To sync, two Unicode spellings of a name are one file.
    const path = name.normalize("NFC");
    const problem = findProblem(path, files);
    if (problem !== null) throw new Error(`${label}, line ${index + 1}: ${problem}`);
    files.set(path, contents);
  }
  return files;
}
