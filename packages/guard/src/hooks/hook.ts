// The program that a client runs on each tool call: one JSON payload on stdin, and at most one reply on stdout.
import { readSync } from "node:fs";
import { failedWith } from "@noclobber/errors";
import { asFields, CLIENT_NAMES, type ClientName, type Fields } from "../clients/client.js";
import { CLIENTS } from "../clients/clients.js";
import { isWithin, realPath } from "../disk.js";
import type { GuardEvent } from "../events.js";
import { defaultParts, type GuardParts } from "./context.js";
import { handleEvent } from "./guard.js";
import { faultMessage } from "./messages.js";

const INPUT_CHUNK_BYTES = 64 * 2 ** 10;

/** What `install` decides, and passes to the hook on its command line. */
export interface HookSettings {
  readonly client: ClientName;
  readonly store: string | undefined;
  readonly merge: boolean;
  /** The hook ignores agents that work outside this folder. */
  readonly within: string | undefined;
}

export function formatHookArguments({ client, store, merge, within }: HookSettings): string[] {
  return [
    client,
    ...(store ? ["--store", store] : []),
    ...(merge ? [] : ["--no-merge"]),
    ...(within ? ["--within", within] : []),
  ];
}

export function parseHookArguments(args: readonly string[]): HookSettings | undefined {
  const client = CLIENT_NAMES.find((name) => name === args[0]);
  const valueAfter = (flag: string): string | undefined =>
    args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined;
  if (client === undefined) return undefined;
  return { client, store: valueAfter("--store"), merge: !args.includes("--no-merge"), within: valueAfter("--within") };
}

/** Answers a client's payload with the text to print, which is nearly always empty. It never rejects. */
export async function runHook(client: ClientName, input: string, parts: GuardParts, within?: string): Promise<string> {
  let payload: Fields;
  let event: GuardEvent | undefined;
  try {
    payload = asFields(JSON.parse(input));
    event = CLIENTS[client].parseEvent(payload);
    if (event === undefined || (within !== undefined && !isWithin(within, realPath(event.cwd)))) return "";
  } catch (error) {
    // There is no event to reply to, so the message goes to the user.
    return JSON.stringify({ systemMessage: faultMessage(error) });
  }
  const decision = await handleEvent(event, parts);
  const isSilent = Object.values(decision).every((value) => value === undefined);
  return isSilent ? "" : JSON.stringify(CLIENTS[client].formatReply(payload, decision));
}

/** Runs the hook as a process. It always exits 0, since some clients take any other code as a denial. */
export async function hookMain(args: readonly string[]): Promise<void> {
  const settings = parseHookArguments(args);
  let reply: string;
  try {
    if (settings === undefined) throw new Error(`The hook's first argument must be one of ${CLIENT_NAMES.join(", ")}.`);
    const parts = { ...defaultParts(settings.store), merge: settings.merge };
    reply = await runHook(settings.client, await readInput(), parts, settings.within);
  } catch (error) {
    reply = JSON.stringify({ systemMessage: faultMessage(error) });
  }
  if (reply !== "") process.stdout.on("error", () => {}).write(`${reply}\n`);
}

/** Reading the descriptor is milliseconds faster than opening `process.stdin`, but fails on a pipe that does not block. */
async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(INPUT_CHUNK_BYTES);
      const length = readSync(0, chunk);
      if (length === 0) break;
      chunks.push(chunk.subarray(0, length));
    }
  } catch (error) {
    if (!failedWith(error, "EAGAIN", "EOF")) throw error;
    for await (const chunk of process.stdin) chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
