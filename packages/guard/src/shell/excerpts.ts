/** The lines of one file in the output of a search or a diff. */
export interface Excerpt {
  readonly name: string;
  /** What the name is relative to. Git's diffs name files from the top of the repository. */
  readonly from: "folder" | "repository";
  lines: string;
}

/** Finds what `grep -r`, `rg` and `git diff` printed of each file. A name in the result need not be a file's. */
export function findExcerpts(output: string): Excerpt[] {
  const excerpts: Excerpt[] = [];
  let isInDiff = false;
  for (const line of output.split("\n")) {
    const diffed = /^\+\+\+ b\/([^\t]+)/.exec(line)?.[1];
    if (diffed !== undefined) excerpts.push({ name: diffed, from: "repository", lines: "" });
    isInDiff = diffed !== undefined || (isInDiff && /^([-+ @\\]|$)/.test(line));
    const searched = isInDiff ? undefined : /^([^\s:]{1,300}):/.exec(line)?.[1];
    if (searched !== undefined && searched !== excerpts.at(-1)?.name)
      excerpts.push({ name: searched, from: "folder", lines: "" });
    const excerpt = excerpts.at(-1);
    if (excerpt && (isInDiff || searched !== undefined)) excerpt.lines += `${line}\n`;
  }
  return excerpts;
}
