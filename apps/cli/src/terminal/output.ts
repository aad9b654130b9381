import { escapeControls } from "@noclobber/text";
import picocolors from "picocolors";

/** Colours for stdout. They are on only if it is a terminal that has colours, and `NO_COLOR` is not set. */
export const colors = picocolors.createColors(
  process.stdout.isTTY === true && !process.env.NO_COLOR && process.stdout.hasColors(),
);

/** Colours a line of a diff by its sign. Returns undefined for a line that has none. */
export function colorBySign(line: string): string | undefined {
  if (line.startsWith("+")) return colors.green(line);
  return line.startsWith("-") ? colors.red(line) : undefined;
}

export function printLines(lines: readonly string[]): void {
  process.stdout.write(`${lines.join("\n")}\n`);
}

/** JSON allows some control characters in a string. Those are escaped too, which leaves the value the same. */
export function printJson(document: unknown): void {
  printLines(JSON.stringify(document, null, 2).split("\n").map(escapeControls));
}

export function printError(code: string, message: string, json: boolean): void {
  if (json) printJson({ error: { code, message } });
  else process.stderr.write(`noclobber: ${escapeControls(message)} [${code}]\n`);
}

export function printWarning(message: string): void {
  process.stderr.write(`noclobber: ${escapeControls(message)}\n`);
}
