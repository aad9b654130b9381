// What the common programs do to the files in their arguments.
import { type Argument, knownArguments, parseArguments } from "./arguments.js";
import type { Effect } from "./effects.js";

const wordSet = (list: string): Set<string> => new Set(list.split(" "));

/** These change no file, unless their output is redirected. */
const READ_ONLY = wordSet(
  ": [ basename bat cat cmp column comm cut date df diff dirname du echo egrep exit export false fgrep file grep head hexdump id jq " +
    "less ls md5sum mkdir more nl od printf ps pwd read readlink realpath rg seq set sha1sum sha256sum sleep stat strings tac tail " +
    "test tr tree true type uname wait wc which whoami xxd",
);

export interface Invocation {
  readonly name: string;
  readonly args: readonly Argument[];
  /** The text of a here-document on its input. */
  readonly input: string | undefined;
  /** Makes an argument an absolute path, if the working folder is known. */
  resolvePath(argument: Argument): Argument;
  /** Whether the command's pipeline reads this file. */
  isPipelineInput(path: string): boolean;
  /** Whether an earlier part of the command made `source` from `target`, as in `jq . a > b && mv b a`. */
  isMadeFrom(source: string, target: string): boolean;
}

/** The effects of a program that the guard understands, or `undefined` if it may change any file. */
export function programEffects(invocation: Invocation): Effect[] | undefined {
  const { name, args, input, resolvePath, isPipelineInput } = invocation;
  if (READ_ONLY.has(name)) return [];
  const { operands, has } = parseArguments(args, name === "sed" ? ["-e", "-f"] : []);
  const paths = operands.map(resolvePath);
  switch (name) {
    case "find":
      return args.some((argument) => /^-(delete|exec|ok|fprint|fls)/.test(argument ?? "-exec")) ? undefined : [];
    case "sort":
      return has("-o", "--output") ? undefined : [];
    case "uniq":
      return operands.length > 1 ? undefined : [];
    case "awk":
      return args.some((argument) => /inplace|system|print[^;}]*[>|]/.test(argument ?? "system")) ? undefined : [];
    case "sed": {
      if (!has("-i", "--in-place")) return [];
      const files = paths.slice(args.some((argument) => /^(-[ef]$|--expression|--file)/.test(argument ?? "")) ? 0 : 1);
      return knownArguments(files).map((path) => ({ kind: "modify", path }));
    }
    case "tee":
      return knownArguments(paths).map((path) =>
        has("-a", "--append")
          ? { kind: "modify", path }
          : { kind: "overwrite", path, text: input, derived: isPipelineInput(path) },
      );
    case "rm":
    case "unlink":
      if (has("--cached", "-n", "--dry-run")) return [];
      return knownArguments(paths).map((path) => ({ kind: "remove", path, recursive: has("-r", "-R", "--recursive") }));
    case "cp":
    case "mv":
      return copyOrMoveEffects(invocation);
    default:
      return undefined;
  }
}

function copyOrMoveEffects({ name, args, resolvePath, isMadeFrom }: Invocation): Effect[] | undefined {
  const { operands, options, has } = parseArguments(args, ["-t", "--target-directory", "-S", "--suffix"]);
  if (has("-n", "--no-clobber", "-i", "--interactive", "-b", "--backup", "-u", "--update")) return undefined;
  const folder = options.get("-t") ?? options.get("--target-directory");
  const target = resolvePath(folder ?? operands.at(-1));
  if (target === undefined) return undefined;
  const kind = name === "cp" ? "copy" : "move";
  const sources = knownArguments((folder === undefined ? operands.slice(0, -1) : operands).map(resolvePath));
  return sources.map((source) => ({ kind, source, target, derived: isMadeFrom(source, target) }));
}

/** The command that a wrapper such as `sudo`, `env A=1` or `timeout 5` runs. */
export function stripWrappers(argv: readonly Argument[]): readonly Argument[] {
  const wrappers = wordSet("builtin command env exec nice nohup sudo timeout");
  let start = 0;
  while (wrappers.has(argv[start] ?? "") && argv[start + 1] !== "-v") {
    start++;
    while (/^(-|\w+=|[\d.]+[smh]?$)/.test(argv[start] ?? "")) start++;
  }
  return argv.slice(start);
}
