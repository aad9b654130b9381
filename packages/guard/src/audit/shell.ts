// What the audit needs from a command beyond the guard's analysis of it, since it cannot look at the disk afterwards.
import { basename, resolve } from "node:path";
import { type Command, forEachChild, parse, type SyntaxNode } from "unbash";
import { OUTPUT_REDIRECT } from "../shell/command.js";
import { expandParts, type ShellScope, valueOfWord } from "../shell/words.js";

/** One file name, bare or in quotes, with nothing in it that the shell would expand. `\x60` is a backtick. */
const FILE = String.raw`(?:'[^']+'|"[^"$\x60]+"|[^\s'"$\x60|&;<>*?(){}-][^\s'"$\x60|&;<>*?(){}]*)`;
const RANGE = String.raw`sed -n ['"]?(?<first>\d+),(?<last>\d+)p['"]?`;
const PLAIN_READS = [
  `cat (?<file>${FILE})`,
  `(?<numbered>cat -n|nl -ba) (?<file>${FILE})`,
  `${RANGE} (?<file>${FILE})`,
  String.raw`(?<numbered>cat -n|nl -ba) (?<file>${FILE}) \| ${RANGE}`,
  String.raw`head -(?:n ?)?(?<last>\d+) (?<file>${FILE})`,
].map((form) => new RegExp(`^(?:cd (?<folder>${FILE}) && )?${form}$`));

/** How the clients say that they left out part of a command's output. */
const CUT_OUTPUT = /truncated|omitted \d|Output too large|<persisted-output>/i;
/** Some clients trim blank lines from the end of the output, so a range can look this much shorter than it was. */
const TRIMMED_LINES = 3;

export interface PlainRead {
  readonly path: string;
  readonly text: string;
  readonly whole: boolean;
}

/** The read that a command amounts to, if all that it does is print one file or a range of its lines. */
export function parsePlainRead(command: string, cwd: string, output: string): PlainRead | undefined {
  const trimmed = command.trim();
  const groups = PLAIN_READS.find((form) => form.test(trimmed))?.exec(trimmed)?.groups;
  if (groups === undefined) return undefined;
  const { folder = "", file = "", numbered, first = "1", last } = groups;
  if (file.startsWith("~") || folder.startsWith("~")) return undefined;
  const unquoted = (word: string): string => word.replace(/^['"]|['"]$/g, "");
  const text = numbered === undefined ? output : output.replace(/^ *\d+(\t|$)/gm, "");
  const reachesEnd = (): boolean => last === undefined || countLineEnds(text) + TRIMMED_LINES < Number(last);
  const whole = first === "1" && reachesEnd() && !CUT_OUTPUT.test(text);
  return { path: resolve(cwd, unquoted(folder), unquoted(file)), text, whole };
}

function countLineEnds(text: string): number {
  let count = 0;
  for (let index = text.indexOf("\n"); index !== -1; index = text.indexOf("\n", index + 1)) count++;
  return count;
}

export interface LiteralWrite {
  /** The last part of the file's path. The guard's analysis has the whole path, in the same order. */
  readonly name: string;
  readonly text: string | undefined;
}

/** The redirections and `tee`s in a command, in order, each with its text if the command spells that out. */
export function findLiteralWrites(command: string): LiteralWrite[] {
  const scope: ShellScope = { cwd: undefined, variables: new Map() };
  const writes: LiteralWrite[] = [];
  const visitCommand = (node: Command, piped: string | undefined): string | undefined => {
    const args = node.args.map((word) => (word.type === "Word" ? valueOfWord(word, scope) : undefined));
    const document = node.redirects.findLast((redirect) => redirect.type === "HereDoc")?.body;
    let input = piped;
    if (document) input = document.parts ? expandParts(document.parts, scope) : document.text;
    const program = node.name?.value;
    const text = predictOutput(program, args, input);
    for (const redirect of node.redirects) {
      if (redirect.type !== "Redirect" || !redirect.target || !OUTPUT_REDIRECT.test(redirect.operator)) continue;
      writes.push({
        name: basename(redirect.target.value),
        text: redirect.descriptor === undefined ? text : undefined,
      });
    }
    if (program === "tee")
      for (const file of args) if (file && !file.startsWith("-")) writes.push({ name: basename(file), text });
    return text;
  };
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Command") visitCommand(node, undefined);
    else if (node.type === "Pipeline") {
      let piped: string | undefined;
      for (const part of node.commands) piped = part.type === "Command" ? visitCommand(part, piped) : undefined;
    } else forEachChild(node, visit);
  };
  visit(parse(command));
  return writes;
}

/** What `cat`, `tee`, `echo` or `printf` prints, where the command spells that out. */
function predictOutput(
  program: string | undefined,
  args: readonly (string | undefined)[],
  input: string | undefined,
): string | undefined {
  if (program === "tee" || (program === "cat" && args.length === 0)) return input;
  if (args.includes(undefined)) return undefined;
  const [first = "", ...values] = args;
  // Shells differ in what `echo` makes of a backslash.
  if (program === "echo")
    return /^-[neE]+$/.test(first) || args.join().includes("\\") ? undefined : `${args.join(" ")}\n`;
  if (program !== "printf") return undefined;
  if (first === "--") return predictOutput(program, values, input);
  if (first === "%s\\n") return values.map((line) => `${line}\n`).join("");
  if (first === "%s") return values.join("");
  const text = first.replaceAll("\\n", "\n").replaceAll("\\t", "\t").replaceAll("\\r", "\r");
  return values.length > 0 || /^-|[%\\]/.test(text) ? undefined : text;
}

/** The words in a command that look like files' names, those inside a script that it runs included. */
export function mentionedPaths(command: string, cwd: string): string[] {
  const words = new Set(command.split(/[^\w./@+-]+/).filter((word) => word.includes(".")));
  return [...words].map((word) => resolve(cwd, word));
}
