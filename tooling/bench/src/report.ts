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

/** The entries of `all` that `cases` names, or every one. */
export function select<T>(all: Record<string, T>, cases: readonly string[]): [string, T][] {
  const unknown = cases.find((name) => !Object.hasOwn(all, name));
  if (unknown !== undefined) throw new Error(`Unknown case ${unknown}. There are: ${Object.keys(all).join(", ")}`);
  return Object.entries(all).filter(([name]) => cases.length === 0 || cases.includes(name));
}

/** A figure to three digits, with separators. */
export function significant(value: number): string {
  return Number(value.toPrecision(3)).toLocaleString("en-US");
}

export async function secondsOf(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** The median seconds of one call, for each of several kinds. They take turns in rounds, so that noise falls on all. */
export async function inRounds(
  calls: readonly ((number: number) => unknown)[],
  rounds: number,
  perRound: number,
): Promise<number[]> {
  const times = calls.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [kind, call] of calls.entries()) {
      const seconds = await secondsOf(async () => {
        for (let at = 0; at < perRound; at++) await call(round * perRound + at);
      });
      times[kind]?.push(seconds / perRound);
    }
  }
  return times.map(median);
}
