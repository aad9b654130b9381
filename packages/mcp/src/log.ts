import { printable } from "@noclobber/memory/internal";

/** Only protocol goes to stdout. */
export function log(message: string): void {
  process.stderr.write(`noclobber: ${printable(message)}\n`);
}
