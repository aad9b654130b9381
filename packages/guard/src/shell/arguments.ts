/** An argument after expansion. It is `undefined` if only running the command would tell. */
export type Argument = string | undefined;

export interface ParsedArguments {
  /** The options that were given, such as `-r` and `--force`, with the values of those that take one. */
  readonly options: ReadonlyMap<string, Argument>;
  readonly operands: readonly Argument[];
  /** How many operands came before `--`, if it was given. */
  readonly beforeDashes: number | undefined;
  has(...names: string[]): boolean;
}

/** Splits a program's arguments into options and operands. */
export function parseArguments(args: readonly Argument[], optionsWithValues: readonly string[] = []): ParsedArguments {
  const options = new Map<string, Argument>();
  const operands: Argument[] = [];
  let beforeDashes: number | undefined;
  for (let index = 0; index < args.length; index++) {
    const argument = args[index];
    if (beforeDashes !== undefined || argument === undefined || !/^-./.test(argument)) operands.push(argument);
    else if (argument === "--") beforeDashes = operands.length;
    else if (argument.startsWith("--")) {
      const [name = "", value] = argument.split(/=(.*)/s);
      options.set(name, value ?? (optionsWithValues.includes(name) ? args[++index] : undefined));
    } else {
      for (let position = 1; position < argument.length; position++) {
        const name = `-${argument[position]}`;
        const takesValue = optionsWithValues.includes(name);
        options.set(name, takesValue ? argument.slice(position + 1) || args[++index] : undefined);
        if (takesValue) break;
      }
    }
  }
  return { options, operands, beforeDashes, has: (...names) => names.some((name) => options.has(name)) };
}

/** The arguments whose values are known, and not empty. */
export function knownArguments(args: readonly Argument[]): string[] {
  return args.filter((argument): argument is string => argument !== undefined && argument !== "");
}
