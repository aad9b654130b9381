// The demo's first part: agents that share a file, as coding agents do.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "@noclobber/errors";
import { type Guard, openGuard } from "@noclobber/guard";
import { alignColumns, paragraph } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";

const FILE = "TODO.md";
const INITIAL_TEXT = "# To do\n\nRelease: not planned\n\n- Write the changelog\n";

/** Each agent's line, and how it puts that line into the text that it read. */
const CHANGES: readonly { agent: string; line: string; apply(text: string, line: string): string }[] = [
  { agent: "tester", line: "- Fix the empty password", apply: append },
  { agent: "reviewer", line: "- Bound the retry loop", apply: append },
  { agent: "planner", line: "Release: Friday", apply: planRelease },
  { agent: "researcher", line: "Release: after the API upgrade", apply: planRelease },
];

function append(text: string, line: string): string {
  return `${text}${line}\n`;
}

/** Replaces the placeholder, or if someone has already planned the release, adds a line below theirs. */
function planRelease(text: string, line: string): string {
  return text.replace(/^Release: .*/m, (old) => (old.endsWith("not planned") ? line : `${old}\n${line}`));
}

type FileTools = Pick<Guard, "read" | "write">;

export interface FileOutcome {
  lines: { agent: string; line: string; kept: boolean; write: "written" | "merged" | "refused" }[];
  lost: number;
  /** What the first agent that was refused was told. */
  refusal: string | null;
}

/** All the agents read the file. Then each writes the whole file, and if it is refused, reads it again first. */
async function runAgents(folder: string, toolsFor: (agent: string) => FileTools): Promise<FileOutcome> {
  await mkdir(folder);
  await writeFile(join(folder, FILE), INITIAL_TEXT);
  const agents = await Promise.all(
    CHANGES.map(async (change) => {
      const tools = toolsFor(change.agent);
      return { ...change, tools, textRead: await tools.read(FILE) };
    }),
  );
  let refusal: string | null = null;
  const writes: Omit<FileOutcome["lines"][number], "kept">[] = [];
  for (const { agent, line, apply, tools, textRead } of agents) {
    try {
      const { merged } = await tools.write(FILE, apply(textRead, line));
      writes.push({ agent, line, write: merged ? "merged" : "written" });
    } catch (error) {
      if (!hasCode(error, "conflict")) throw error;
      refusal ??= error.message;
      await tools.write(FILE, apply(await tools.read(FILE), line));
      writes.push({ agent, line, write: "refused" });
    }
  }
  const text = await readFile(join(folder, FILE), "utf8");
  const lines = writes.map((write) => ({ ...write, kept: text.includes(write.line) }));
  return { lines, lost: lines.filter(({ kept }) => !kept).length, refusal };
}

/** Runs the agents with plain file tools and with guarded ones. All that it writes, the guard's store too, is in `folder`. */
export async function runFilesDemo(folder: string): Promise<{ plain: FileOutcome; guarded: FileOutcome }> {
  const plainFolder = join(folder, "plain");
  const plainTools: FileTools = {
    read: (name) => readFile(join(plainFolder, name), "utf8"),
    write: (name, text) => writeFile(join(plainFolder, name), text).then(() => ({ merged: false, notice: null })),
  };
  const cwd = join(folder, "guarded");
  return {
    plain: await runAgents(plainFolder, () => plainTools),
    guarded: await runAgents(cwd, (agent) => openGuard({ agent, cwd, store: join(folder, "store") })),
  };
}

/** Colours a cell that says what became of a write. */
export function colorStatus(cell: string): string {
  if (cell.startsWith("LOST")) return colors.red(cell);
  return cell.startsWith("kept") ? colors.green(cell) : cell;
}

export function renderFilesDemo({ plain, guarded }: { plain: FileOutcome; guarded: FileOutcome }): string[] {
  const suffixes = { written: "", merged: ": merged", refused: ": refused, then redone" };
  const rows = alignColumns([
    ["agent", "line", "plain", "guarded"],
    ...guarded.lines.map(({ agent, line, kept, write }, index) => [
      agent,
      line,
      plain.lines[index]?.kept ? "kept" : "LOST",
      kept ? `kept${suffixes[write]}` : "LOST",
    ]),
  ]);
  return [
    colors.bold("Files"),
    paragraph(`${CHANGES.length} agents read ${FILE}. Then each writes the whole file, with one line of its own.`),
    "",
    ...rows.map((cells) => `   ${cells.map(colorStatus).join("  ")}`),
    "",
    paragraph("With plain file tools, no agent got an error. With the guard, the refused agent was told:"),
    ...(guarded.refusal ?? "Nothing.").split("\n").map((line) => paragraph(line, 3)),
  ];
}
