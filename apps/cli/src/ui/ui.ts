import { escapeControls } from "@noclobber/text";
import { EXIT, type ExitCode } from "../errors.js";
import { findStore } from "../memory/find-store.js";
import { printJson, printLines } from "../terminal/output.js";
import { untilStopped } from "../terminal/signals.js";
import type { UiFlags } from "./flags.js";
import { GuardSource } from "./guard-source.js";
import { MemorySource } from "./memory-source.js";
import { serve } from "./server.js";

/** Serves the page until the process is told to stop. */
export async function runUi(flags: UiFlags): Promise<ExitCode> {
  const memory = new MemorySource({ ...flags, store: findStore(flags).store });
  const guard = new GuardSource({ cwd: process.cwd(), env: process.env });
  try {
    // A store that does not exist yet may appear. One that cannot be opened is more likely a mistake in the command.
    const exists = (await memory.open()) !== null;
    const server = await serve({ memory, guard }, flags.port ?? 0);
    const stopped = untilStopped();
    if (flags.json) printJson({ url: server.url, store: memory.name, project: guard.project });
    else
      printLines([
        `Open ${server.url}`,
        "",
        escapeControls(`memory   ${memory.name}${exists ? "" : " (it does not exist yet)"}`),
        escapeControls(`project  ${guard.project}`),
        "",
        "Anyone on this machine who has that address can read the memory and undo in it. Press Ctrl+C to stop.",
      ]);
    await stopped;
    server.close();
    return EXIT.good;
  } finally {
    await memory.close();
  }
}
