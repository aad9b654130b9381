import { escapeControls } from "@noclobber/text";

/** Only protocol goes to stdout. */
export function log(message: string): void {
  process.stderr.write(`noclobber: ${escapeControls(message)}\n`);
}
