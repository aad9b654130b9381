import { escapeControls } from "@noclobber/text";

/** Logs to stderr, since stdout carries the protocol. */
export function log(message: string): void {
  process.stderr.write(`noclobber: ${escapeControls(message)}\n`);
}
