// What every benchmark uses to time its work and print its table.
/** Runs the named cases, or all, prints a Markdown table, and returns the targets that were missed. */
export type Benchmark = (cases: readonly string[]) => Promise<string[]>;

export function printRow(cells: readonly (string | number)[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function printHeader(cells: readonly string[]): void {
  printRow(cells);
  console.log(`|${"---|".repeat(cells.length)}`);
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** The entries of `all` that `cases` names, or every entry if it names none. */
export function select<T>(all: Record<string, T>, cases: readonly string[]): [string, T][] {
  const unknown = cases.find((name) => !Object.hasOwn(all, name));
  if (unknown !== undefined) throw new Error(`Unknown case ${unknown}. There are: ${Object.keys(all).join(", ")}`);
  return Object.entries(all).filter(([name]) => cases.length === 0 || cases.includes(name));
}

/** Runs the chosen cases in turn, with an empty line after each, and returns the targets that they missed. */
export async function runCases<Context>(
  all: Record<string, (context: Context) => Promise<string[]>>,
  cases: readonly string[],
  context: Context,
): Promise<string[]> {
  const misses: string[] = [];
  for (const [, runCase] of select(all, cases)) {
    misses.push(...(await runCase(context)));
    console.log();
  }
  return misses;
}

/** A number to three significant digits, with thousands separators. */
export function formatNumber(value: number): string {
  return Number(value.toPrecision(3)).toLocaleString("en-US");
}

export async function timeSeconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** The median seconds that each of `calls` takes. They take turns in rounds, so that noise on the machine falls on all. */
export async function timeInRounds(
  calls: readonly ((number: number) => unknown)[],
  rounds: number,
  perRound: number,
): Promise<number[]> {
  const times = calls.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [kind, call] of calls.entries()) {
      const seconds = await timeSeconds(async () => {
        for (let index = 0; index < perRound; index++) await call(round * perRound + index);
      });
      times[kind]?.push(seconds / perRound);
    }
  }
  return times.map(median);
}
