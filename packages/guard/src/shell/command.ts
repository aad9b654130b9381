// Works out what a shell command plainly does to files. It runs nothing, and touches the disk only through `glob`.
import { basename, isAbsolute, resolve } from "node:path";
import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { parsePatch } from "../patch.js";
import { type Argument, knownArguments } from "./arguments.js";
import type { CommandAnalysis, CommandEffect, Effect } from "./effects.js";
import { parseDiscard, parseGitCommand, parseRemovedWorktree } from "./git-commands.js";
import { programEffects, stripWrappers } from "./programs.js";
import { expandParts, expandWord, type Glob, type ShellScope, valueOfWord } from "./words.js";

export interface AnalysisOptions {
  /** The value of `~` and `$HOME`. */
  readonly home?: string | undefined;
  /** Expands patterns. Without it, a pattern counts as an unknown argument. */
  readonly glob?: Glob | undefined;
}

/** Loops and nested shells multiply the work. Past this many nodes, the rest of the command has unknown effects. */
const MAX_NODES = 20_000;
/** The operators that write to a file: `>`, `>>`, `&>`, `&>>` and `>|`. */
export const OUTPUT_REDIRECT = /^(&?>>?|>\|)$/;

interface VisitContext {
  readonly scope: ShellScope;
  readonly conditional: boolean;
  readonly background: boolean;
  /** The files that the enclosing pipeline has read so far. */
  readonly inputs: Set<string>;
}

export function analyzeCommand(command: string, cwd: string, options: AnalysisOptions = {}): CommandAnalysis {
  const analyzer = new CommandAnalyzer(options.glob);
  const scope = { cwd, variables: new Map([["HOME", options.home]]) };
  analyzer.readScript(command, { scope, conditional: false, background: false, inputs: new Set() });
  const { effects, namedPaths, folders, hasUnknownEffects, runsGit } = analyzer;
  return { effects, namedPaths: [...namedPaths], folders: [...folders], hasUnknownEffects, runsGit };
}

function inSubshell(context: VisitContext): VisitContext {
  return { ...context, scope: { cwd: context.scope.cwd, variables: new Map(context.scope.variables) } };
}

function resolveArgument({ cwd }: Pick<ShellScope, "cwd">, argument: Argument): Argument {
  if (!argument) return undefined;
  if (isAbsolute(argument)) return resolve(argument);
  return cwd === undefined ? undefined : resolve(cwd, argument);
}

/** Whether a node is a test such as `[ ! -f x ]`, after which `&&` is a real condition. */
function isTest(node: SyntaxNode): boolean {
  if (node.type === "Pipeline") return node.prefixes.some(({ type }) => type === "Negation");
  return node.type === "TestCommand" || (node.type === "Command" && /^(\[|test)$/.test(node.name?.value ?? ""));
}

function hereDocumentText(redirects: readonly Redirection[], scope: ShellScope): Argument {
  const document = redirects.findLast((redirect) => redirect.type === "HereDoc");
  if (document === undefined) return undefined;
  const { parts, text } = document.body;
  const body = parts ? expandParts(parts, scope) : text;
  return document.operator === "<<-" ? body?.replace(/^\t+/gm, "") : body;
}

class CommandAnalyzer {
  readonly effects: CommandEffect[] = [];
  readonly namedPaths = new Set<string>();
  readonly folders = new Set<string>();
  hasUnknownEffects = false;
  runsGit = false;
  readonly #glob: Glob | undefined;
  /** For each file that the command writes, the files that went into it. */
  readonly #madeFrom = new Map<string, ReadonlySet<string>>();
  #nodesVisited = 0;

  constructor(glob: Glob | undefined) {
    this.#glob = glob;
  }

  readScript(source: string, context: VisitContext): void {
    const script = parse(source);
    // The tree of a command in another shell's language may be misleading, so nothing in it is taken as certain.
    if (script.errors?.length) this.hasUnknownEffects = true;
    this.#visit(script, { ...context, conditional: context.conditional || Boolean(script.errors?.length) });
  }

  #visit(node: SyntaxNode, context: VisitContext): void {
    this.#nodesVisited++;
    if (this.#nodesVisited > MAX_NODES) {
      this.hasUnknownEffects = true;
      return;
    }
    const visitChildren = (inner: VisitContext): void => forEachChild(node, (child) => this.#visit(child, inner));
    switch (node.type) {
      case "Command":
        this.#readSimpleCommand(node, context);
        break;
      case "Statement":
        visitChildren({ ...context, background: context.background || Boolean(node.background), inputs: new Set() });
        break;
      case "AndOr": {
        let { conditional } = context;
        for (const [index, command] of node.commands.entries()) {
          this.#visit(command, { ...context, conditional, inputs: new Set() });
          conditional ||= node.operators[index] === "||" || isTest(command);
        }
        break;
      }
      case "Pipeline":
        for (const command of node.commands) this.#visit(command, inSubshell(context));
        break;
      case "Redirected":
        this.#visitCollectingInputs(node.command, context);
        this.#readRedirects(node.redirects, context, undefined);
        break;
      case "For":
        for (const value of node.wordlist?.flatMap((word) => this.#expand(word, context)) ?? [undefined]) {
          context.scope.variables.set(node.name.value, value);
          this.#visit(node.body, context);
        }
        break;
      case "Subshell":
        visitChildren(inSubshell(context));
        break;
      case "CommandExpansion":
      case "ProcessSubstitution":
        if (node.script) this.#visitCollectingInputs(node.script, inSubshell(context));
        break;
      case "If":
      case "While":
      case "Case":
      case "Function":
        visitChildren({ ...context, conditional: true });
        break;
      default:
        visitChildren(context);
    }
  }

  /** Visits a group or a substitution, and counts the files that it reads as inputs of the enclosing pipeline. */
  #visitCollectingInputs(node: SyntaxNode, context: VisitContext): void {
    const outer = [...this.namedPaths];
    this.namedPaths.clear();
    this.#visit(node, context);
    for (const path of this.namedPaths) context.inputs.add(path);
    for (const path of outer) this.namedPaths.add(path);
  }

  #expand(word: Command["args"][number], context: VisitContext): Argument[] {
    this.#visit(word, context);
    return word.type === "Word" ? expandWord(word, context.scope, this.#glob) : [word.text];
  }

  #addEffect(effect: Effect, { conditional, background }: VisitContext): void {
    this.effects.push({ ...effect, conditional, background });
  }

  #readSimpleCommand(node: Command, context: VisitContext): void {
    const { scope } = context;
    const argv = stripWrappers(
      [...(node.name ? [node.name] : []), ...node.args].flatMap((word) => this.#expand(word, context)),
    );
    for (const assignment of [...node.prefix, ...node.args]) {
      if (assignment.type !== "Assignment") continue;
      if (node.prefix.includes(assignment)) this.#visit(assignment, context);
      const { name, value, append } = assignment;
      const isPlain = value.type === "Word" && !append && !context.conditional;
      scope.variables.set(name, isPlain ? valueOfWord(value, scope) : undefined);
    }
    const [program, ...args] = argv;
    const name = basename(program ?? "");
    const input = hereDocumentText(node.redirects, scope);
    const redirected = node.redirects.flatMap((redirect) =>
      redirect.operator === "<" && redirect.target ? [valueOfWord(redirect.target, scope)] : [],
    );
    const printsItsArguments = name === "echo" || name === "printf";
    const possibleFiles = printsItsArguments ? redirected : [...args, ...redirected];
    for (const path of knownArguments(possibleFiles.map((word) => resolveArgument(scope, word)))) {
      this.namedPaths.add(path);
      if (name !== "tee") context.inputs.add(path);
    }
    if (scope.cwd !== undefined) this.folders.add(scope.cwd);
    this.#readRedirects(node.redirects, context, name === "cat" && args.length === 0 ? input : undefined);
    if (argv.length > 0) this.#readProgram(name, args, input, context);
  }

  #readRedirects(redirects: readonly Redirection[], context: VisitContext, text: string | undefined): void {
    for (const redirect of redirects) {
      this.#visit(redirect, context);
      if (redirect.type !== "Redirect" || !redirect.target || !OUTPUT_REDIRECT.test(redirect.operator)) continue;
      const path = resolveArgument(context.scope, valueOfWord(redirect.target, context.scope));
      if (path === undefined) this.hasUnknownEffects = true;
      else if (path.startsWith("/dev/") && !path.startsWith("/dev/shm/")) continue;
      else if (redirect.operator.endsWith(">>")) this.#addEffect({ kind: "modify", path }, context);
      else {
        const isOutput = redirect.descriptor === undefined;
        this.#addEffect({ kind: "overwrite", path, text: isOutput ? text : undefined, derived: false }, context);
        this.#madeFrom.set(path, context.inputs);
      }
    }
  }

  #readProgram(name: string, args: readonly Argument[], input: string | undefined, context: VisitContext): void {
    const { scope } = context;
    const script = /^(ba|z|da)?sh$/.test(name) && /^-\w*c$/.test(args[0] ?? "") ? args[1] : undefined;
    if (script !== undefined) this.readScript(script, inSubshell(context));
    else if (name === "cd" || name === "pushd" || name === "popd") {
      const folder = args.length === 0 && name === "cd" ? scope.variables.get("HOME") : args.at(-1);
      scope.cwd = folder === "-" ? undefined : resolveArgument(scope, folder);
    } else if (name === "apply_patch" && scope.cwd !== undefined) {
      this.#addEffect({ kind: "patch", changes: parsePatch(input ?? args[0] ?? "", scope.cwd) }, context);
    } else if (name === "git") this.#readGit(args, context);
    else this.#readFileProgram(name, args, input, context);
  }

  #readGit(args: readonly Argument[], context: VisitContext): void {
    const git = parseGitCommand(args, context.scope.cwd);
    if (git.readOnly) return;
    this.hasUnknownEffects = true;
    this.runsGit = true;
    if (git.cwd !== undefined) this.folders.add(git.cwd);
    const discard = parseDiscard(git);
    if (discard) this.#addEffect(discard, context);
    const worktree = resolveArgument(git, parseRemovedWorktree(git));
    if (worktree !== undefined) this.#addEffect({ kind: "remove", path: worktree, recursive: true }, context);
    if (git.subcommand === "rm" || git.subcommand === "mv")
      this.#readFileProgram(git.subcommand, git.args, undefined, {
        ...context,
        scope: { ...context.scope, cwd: git.cwd },
      });
  }

  #readFileProgram(name: string, args: readonly Argument[], input: string | undefined, context: VisitContext): void {
    const effects = programEffects({
      name,
      args,
      input,
      resolvePath: (argument) => resolveArgument(context.scope, argument),
      isPipelineInput: (path) => context.inputs.has(path),
      isMadeFrom: (source, target) => this.#madeFrom.get(source)?.has(target) ?? false,
    });
    for (const effect of effects ?? []) {
      this.#addEffect(effect, context);
      if (effect.kind === "copy") this.#madeFrom.set(effect.target, new Set([effect.source]));
    }
    // Where a program that writes has a folder or an unknown argument, it reaches files that are not listed.
    if (effects === undefined || effects.length > 0 || /^(rm|cp|mv|tee)$/.test(name)) this.hasUnknownEffects = true;
    if (name === "sed" && args.some((argument) => /^(-[a-zA-Z]*i|--in-place)/.test(argument ?? "")))
      this.hasUnknownEffects = true;
  }
}
