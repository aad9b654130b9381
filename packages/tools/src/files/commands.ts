// The six commands of Anthropic's memory tool. Each runs inside a step of the session.

import type { Item } from "@noclobber/memory";
import { keepingExpiry, NoclobberError, type SessionRunner, type Write } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";
import { z } from "zod";
import { inBatches } from "../batches.js";
import { edited } from "../keys/edit.js";
import { foldersAbove, keyOf, ROOT } from "./paths.js";
import { folderView, numbered, textOf } from "./views.js";

export interface Command<Input extends z.ZodObject = z.ZodObject> {
  readonly input: Input;
  run(args: z.infer<Input>, session: SessionRunner): Promise<string>;
}

/** An edit's answer shows this many lines on each side of it. */
const CONTEXT_LINES = 2;
const PATH = z.string();

function command<Input extends z.ZodObject>(input: Input, run: Command<Input>["run"]): Command {
  return { input, run };
}

function missing(key: string): NoclobberError {
  return new NoclobberError("not_found", `The path ${quote(key)} does not exist.`);
}

function refused(problem: string): NoclobberError {
  return new NoclobberError("invalid_option", `Nothing was written: ${problem}.`);
}

async function* filesUnder(folder: string, session: SessionRunner): AsyncIterable<Item> {
  const reader = await session.reader();
  yield* inBatches<Item>(async (limit, last) => (await reader.list(`${folder}/`, { limit, after: last?.key })).items);
}

/** The file at a path, or all the files under it. It throws if there are none. */
async function filesAt(key: string, session: SessionRunner): Promise<Item[]> {
  if (key === ROOT) throw refused(`${ROOT} itself cannot be deleted or renamed`);
  const [file] = await (await session.reader()).items([key]);
  const files = file === undefined ? [] : [file];
  for await (const item of filesUnder(key, session)) files.push(item);
  if (files.length === 0) throw missing(key);
  return files;
}

/** No path may be both a file and a folder. The step's commit fails if another agent makes it so meanwhile. */
async function checkRoomForFile(key: string, session: SessionRunner): Promise<void> {
  const reader = await session.reader();
  if (key === ROOT || (await reader.list(`${key}/`, { limit: 1 })).items.length > 0)
    throw refused(`${quote(key)} is a folder`);
  const inTheWay = (await reader.items(foldersAbove(key))).find((item) => item !== undefined);
  if (inTheWay !== undefined) throw refused(`${quote(inTheWay.key)} is a file, and not a folder`);
}

/** Applies an edit to the file as it is now, and shows the lines around it. */
async function editFile(
  key: string,
  session: SessionRunner,
  edit: (text: string) => { text: string; line: number },
): Promise<string> {
  const item = await session.itemToChange(key);
  if (item === undefined) throw missing(key);
  if (typeof item.value !== "string")
    throw new NoclobberError("wrong_type", `Nothing was written: ${quote(key)} holds JSON, and not text.`);
  const { text, line } = edit(item.value);
  await session.put(key, text, keepingExpiry(item));
  const start = Math.max(0, line - CONTEXT_LINES);
  const around = text.split("\n").slice(start, line + CONTEXT_LINES + 1);
  return `${key} has been edited. Where the edit starts, it now reads:\n${numbered(around, start + 1)}`;
}

const view = command(
  z.object({ path: PATH, view_range: z.array(z.number().int()).length(2).optional() }),
  async ({ path, view_range: [first = 1, last = -1] = [] }, session) => {
    const key = keyOf(path);
    const [item] = await (await session.reader()).items([key]);
    if (item === undefined) {
      const sizes = new Map<string, number>();
      for await (const file of filesUnder(key, session)) sizes.set(file.key, Buffer.byteLength(textOf(file.value)));
      if (sizes.size > 0 || key === ROOT) return folderView(key, sizes);
      // This is an answer and no error: a step that throws leaves no read, and the model may now create the file.
      session.noteReads([{ key, item }]);
      return missing(key).message;
    }
    const lines = textOf(item.value).split("\n");
    const start = Math.max(1, first);
    const shown = lines.slice(start - 1, last < 0 ? undefined : last);
    session.noteReads([{ key, item, isWhole: shown.length === lines.length }]);
    return `The content of ${key}, with line numbers:\n${numbered(shown, start)}`;
  },
);

const create = command(z.object({ path: PATH, file_text: z.string() }), async ({ path, file_text }, session) => {
  const key = keyOf(path);
  await checkRoomForFile(key, session);
  await session.put(key, file_text);
  return `${key} has been written.`;
});

const replace = command(
  z.object({ path: PATH, old_str: z.string().min(1), new_str: z.string().default("") }),
  ({ path, old_str, new_str }, session) =>
    editFile(keyOf(path), session, (text) => ({
      text: edited(path, text, old_str, new_str) as string,
      line: text.slice(0, text.indexOf(old_str)).split("\n").length - 1,
    })),
);

const insert = command(
  z.object({ path: PATH, insert_line: z.number().int().min(0), insert_text: z.string() }),
  ({ path, insert_line: line, insert_text }, session) =>
    editFile(keyOf(path), session, (text) => {
      const lines = text.split("\n");
      if (line > lines.length) throw refused(`insert_line must be from 0 to ${lines.length}, but it is ${line}`);
      return { text: lines.toSpliced(line, 0, insert_text.replace(/\n$/, "")).join("\n"), line };
    }),
);

const remove = command(z.object({ path: PATH }), async ({ path }, session) => {
  const key = keyOf(path);
  await session.write((await filesAt(key, session)).map((file) => ({ kind: "delete", key: file.key })));
  return `${key} has been deleted.`;
});

const rename = command(z.object({ old_path: PATH, new_path: PATH }), async ({ old_path, new_path }, session) => {
  const from = keyOf(old_path);
  const to = keyOf(new_path);
  const files = await filesAt(from, session);
  if (to.startsWith(`${from}/`)) throw refused(`${quote(from)} cannot move into itself`);
  await checkRoomForFile(to, session);
  if ((await (await session.reader()).items([to]))[0] !== undefined) throw refused(`${quote(to)} exists`);
  // Each file moves as it is now, so nothing is lost though the model has not read it.
  const writes = files.flatMap((file): Write[] => [
    {
      kind: "put",
      key: to + file.key.slice(from.length),
      value: file.value,
      options: { ifVersion: null, ...keepingExpiry(file) },
    },
    { kind: "delete", key: file.key, options: { ifVersion: file.version } },
  ]);
  await session.write(writes);
  return `${from} has been renamed to ${to}.`;
});

export const COMMANDS = { view, create, str_replace: replace, insert, delete: remove, rename };
