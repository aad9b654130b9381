import { escapeControls } from "@noclobber/text";
import picocolors from "picocolors";

/** Colours for stdout. Node decides: a terminal, and no `NO_COLOR`. */
export const colors = picocolors.createColors(
  process.stdout.isTTY === true && !process.env.NO_COLOR && process.stdout.hasColors(),
);

export function printLines(lines: readonly string[]): void {
  process.stdout.write(`${lines.join("\n")}\n`);
}

/** Prints one document. The control characters that JSON allows in a string are escaped too, to the same value. */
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
