// A backend for Anthropic's memory tool, `memory_20250818`.
import type { MemorySession } from "@noclobber/memory";
import { asSessionRunner, NoclobberError } from "@noclobber/memory/internal";
import { checkArguments, describeIssues } from "./arguments.js";
import { COMMANDS, type Command } from "./files/commands.js";

/** What `betaMemoryTool` takes. Each handler rejects with a message for the model if it did nothing. */
export interface MemoryHandlers {
  view(command: { path: string; view_range?: number[] | undefined }): Promise<string>;
  /** It replaces a file only if the model has viewed it as it now is. */
  create(command: { path: string; file_text: string }): Promise<string>;
  str_replace(command: { path: string; old_str: string; new_str?: string | undefined }): Promise<string>;
  insert(command: { path: string; insert_line: number; insert_text: string }): Promise<string>;
  /** It deletes only files that the model has viewed as they now are. */
  delete(command: { path: string }): Promise<string>;
  rename(command: { old_path: string; new_path: string }): Promise<string>;
}

/** An edit is applied to the file's current text without asking the model, so another attempt is cheap. */
const MAX_ATTEMPTS = 200;

/** The handlers for one conversation. A file is stored as text, under its path as the key. */
export function memoryHandlers(session: MemorySession): MemoryHandlers {
  const runner = asSessionRunner(session);
  const toHandler =
    ({ input, run }: Command) =>
    async (args: unknown): Promise<string> => {
      const checked = checkArguments(input, args);
      if (checked.issues !== undefined) throw new NoclobberError("invalid_option", describeIssues(checked.issues));
      const { result, receipt } = await runner.commitStep(() => run(checked.value, runner), {
        maxAttempts: MAX_ATTEMPTS,
      });
      // The write has landed, so a failure to look for notices must not make it seem to have failed.
      const notices = receipt === null ? [] : await runner.notices().catch(() => []);
      return [result, ...notices].join("\n");
    };
  return {
    view: toHandler(COMMANDS.view),
    create: toHandler(COMMANDS.create),
    str_replace: toHandler(COMMANDS.str_replace),
    insert: toHandler(COMMANDS.insert),
    delete: toHandler(COMMANDS.delete),
    rename: toHandler(COMMANDS.rename),
  };
}
