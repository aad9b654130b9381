// The text of a client's settings file, or of its plugin, with and without the guard's hooks.

import { shellQuote } from "@noclobber/text";
import type { ClientName } from "../clients/client.js";
import { NoclobberError } from "../errors.js";
import { commandInPlugin, opencodePlugin } from "./opencode-plugin.js";
import { addHookGroups, checkSettings, hasComments, hookCommands, removeHooks } from "./settings-text.js";
import { CLIENT_SETUPS } from "./setups.js";

/** The name of the hook's program, by which our entries are told from the user's. */
export const HOOK_FILE_NAME = "noclobber-hook.cjs";

/** One place where the guard can be installed. */
export interface HookFile {
  readonly client: ClientName;
  readonly path: string;
  /** The project, if this is its share of a file that serves all of the user's projects. */
  readonly within: string | undefined;
}

const EMPTY_SETTINGS = "{}\n";

function quoteWord(word: string): string {
  return process.platform === "win32" ? `"${word}"` : shellQuote(word);
}

/** Splits a command that `withHooks` wrote. */
function splitCommand(command: string): string[] {
  const words = command.match(/(?:'[^']*'|"[^"]*"|\\.|\S)+/gs) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"|\\(.)/gs, "$1$2$3"));
}

function isGuardCommand({ within }: HookFile, command: string): boolean {
  const words = splitCommand(command);
  const folder = words.includes("--within") ? words[words.indexOf("--within") + 1] : undefined;
  return words[1]?.endsWith(HOOK_FILE_NAME) === true && folder === within;
}

/** The text of a settings file, checked. A missing or blank file has no settings. */
function checkedSettings({ client, path }: HookFile, text: string | null): string {
  if (text === null || text.trim() === "") return EMPTY_SETTINGS;
  checkSettings(path, text, Object.keys(CLIENT_SETUPS[client].events));
  return text;
}

/** The command line with which the guard is installed in a file, if it is. */
export function installedCommand(file: HookFile, text: string | null): string[] | undefined {
  if (file.client === "opencode") return commandInPlugin(text ?? "");
  if (!text?.includes(HOOK_FILE_NAME)) return undefined;
  const command = hookCommands(checkedSettings(file, text)).find((candidate) => isGuardCommand(file, candidate));
  return command === undefined ? undefined : splitCommand(command);
}

/** The text with the guard taken out. It is `null` if nothing else is in the file. */
export function withoutHooks(file: HookFile, text: string | null): string | null {
  if (text === null || installedCommand(file, text) === undefined) return text;
  if (file.client === "opencode") return null;
  const remaining = removeHooks(text, (command) => isGuardCommand(file, command));
  return remaining === EMPTY_SETTINGS ? null : remaining;
}

/** The text with the guard installed to run this command line. */
export function withHooks(file: HookFile, text: string | null, argv: readonly string[]): string {
  const userText = withoutHooks(file, text);
  if (file.client === "opencode") {
    if (userText === null) return opencodePlugin(argv);
    throw new NoclobberError(
      "invalid_settings",
      `${file.path} exists, and noclobber did not write it. Rename it, and try again.`,
    );
  }
  const { events, timeout } = CLIENT_SETUPS[file.client];
  const command = argv.map(quoteWord).join(" ");
  // A complete installation is updated in place, so that the order of the hooks stays as it is.
  const installedCommands = hookCommands(checkedSettings(file, text)).filter((candidate) =>
    isGuardCommand(file, candidate),
  );
  if (text !== null && installedCommands.length === Object.keys(events).length)
    return installedCommands.reduce(
      (edited, old) => edited.replace(JSON.stringify(old), () => JSON.stringify(command)),
      text,
    );
  const hooks = [{ type: "command", command, timeout }];
  return addHookGroups(
    checkedSettings(file, userText),
    Object.entries(events).map(([event, matcher]) => ({ event, group: { matcher, hooks } })),
  );
}

/** Why the client cannot read a settings file, if it cannot. Claude Code and Codex then skip its hooks in silence. */
export function unreadableReason({ client, path }: HookFile, text: string): string | undefined {
  const { title, rejects } = CLIENT_SETUPS[client];
  const found = rejects.filter((what) => (what === "comments" ? hasComments(text) : text.startsWith("\uFEFF")));
  if (found.length === 0) return undefined;
  return `${title} cannot read ${path} while it has ${found.join(" or ")}, so the guard will not run until you remove that.`;
}
