// The six commands of Anthropic's memory tool. Each runs inside a step of the session.

import type { Item } from "@noclobber/memory";
import { NoclobberError, optionsKeepingExpiry, type SessionRunner, type Write } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";
import { z } from "zod";
import { readInBatches } from "../batches.js";
import { replaceText } from "../keys/edit.js";
import { parentFolders, pathToKey, ROOT } from "./paths.js";
import { fileText, formatFolder, numberLines } from "./views.js";

export interface Command<Input extends z.ZodObject = z.ZodObject> {
  readonly input: Input;
  run(args: z.infer<Input>, session: SessionRunner): Promise<string>;
}

/** The reply to an edit shows this many lines before and after it. */
const CONTEXT_LINES = 2;
const PATH_ARGUMENT = z.string();

function defineCommand<Input extends z.ZodObject>(input: Input, run: Command<Input>["run"]): Command {
  return { input, run };
}

function notFoundError(key: string): NoclobberError {
  return new NoclobberError("not_found", `The path ${quote(key)} does not exist.`);
}

function refusalError(problem: string): NoclobberError {
  return new NoclobberError("invalid_option", `Nothing was written: ${problem}.`);
}

async function* listFolder(folder: string, session: SessionRunner): AsyncIterable<Item> {
  const reader = await session.reader();
  yield* readInBatches<Item>(
    async (limit, last) => (await reader.list(`${folder}/`, { limit, after: last?.key })).items,
  );
}

async function readFile(key: string, session: SessionRunner): Promise<Item | undefined> {
  const reader = await session.reader();
  const [file] = await reader.items([key]);
  return file;
}

/** The file at a path, or all the files under it. It throws if there are none. */
async function findFiles(key: string, session: SessionRunner): Promise<Item[]> {
  if (key === ROOT) throw refusalError(`${ROOT} itself cannot be deleted or renamed`);
  const file = await readFile(key, session);
  const files = file === undefined ? [] : [file];
  for await (const item of listFolder(key, session)) files.push(item);
  if (files.length === 0) throw notFoundError(key);
  return files;
}

/** No path may be both a file and a folder. The step's commit fails if another agent makes it so meanwhile. */
async function checkCanBeFile(key: string, session: SessionRunner): Promise<void> {
  const reader = await session.reader();
  const isFolder = key === ROOT || (await reader.list(`${key}/`, { limit: 1 })).items.length > 0;
  if (isFolder) throw refusalError(`${quote(key)} is a folder`);
  const blockingFile = (await reader.items(parentFolders(key))).find((item) => item !== undefined);
  if (blockingFile !== undefined) throw refusalError(`${quote(blockingFile.key)} is a file, and not a folder`);
}

/** Applies an edit to the file as it is now, and shows the lines around it. */
async function editFile(
  key: string,
  session: SessionRunner,
  edit: (text: string) => { text: string; line: number },
): Promise<string> {
  const item = await session.itemToChange(key);
  if (item === undefined) throw notFoundError(key);
  if (typeof item.value !== "string")
    throw new NoclobberError("wrong_type", `Nothing was written: ${quote(key)} holds JSON, and not text.`);
  const { text, line } = edit(item.value);
  await session.put(key, text, optionsKeepingExpiry(item));
  const start = Math.max(0, line - CONTEXT_LINES);
  const around = text.split("\n").slice(start, line + CONTEXT_LINES + 1);
  return `${key} has been edited. Where the edit starts, it now reads:\n${numberLines(around, start + 1)}`;
}

const view = defineCommand(
  z.object({ path: PATH_ARGUMENT, view_range: z.array(z.number().int()).length(2).optional() }),
  async ({ path, view_range: [first = 1, last = -1] = [] }, session) => {
    const key = pathToKey(path);
    const item = await readFile(key, session);
    if (item === undefined) {
      const sizes = new Map<string, number>();
      for await (const file of listFolder(key, session)) sizes.set(file.key, Buffer.byteLength(fileText(file.value)));
      if (sizes.size > 0 || key === ROOT) return formatFolder(key, sizes);
      // This is returned, not thrown. A step that throws records no read, and the model may create the file only once
      // it has read that the file is absent.
      session.noteReads([{ key, item }]);
      return notFoundError(key).message;
    }
    const lines = fileText(item.value).split("\n");
    const start = Math.max(1, first);
    const shown = lines.slice(start - 1, last < 0 ? undefined : last);
    session.noteReads([{ key, item, isWhole: shown.length === lines.length }]);
    return `The content of ${key}, with line numbers:\n${numberLines(shown, start)}`;
  },
);

const create = defineCommand(
  z.object({ path: PATH_ARGUMENT, file_text: z.string() }),
  async ({ path, file_text }, session) => {
    const key = pathToKey(path);
    await checkCanBeFile(key, session);
    await session.put(key, file_text);
    return `${key} has been written.`;
  },
);

const replace = defineCommand(
  z.object({ path: PATH_ARGUMENT, old_str: z.string().min(1), new_str: z.string().default("") }),
  ({ path, old_str, new_str }, session) =>
    editFile(pathToKey(path), session, (text) => ({
      text: replaceText(path, text, old_str, new_str) as string,
      line: text.slice(0, text.indexOf(old_str)).split("\n").length - 1,
    })),
);

const insert = defineCommand(
  z.object({ path: PATH_ARGUMENT, insert_line: z.number().int().min(0), insert_text: z.string() }),
  ({ path, insert_line: line, insert_text }, session) =>
    editFile(pathToKey(path), session, (text) => {
      const lines = text.split("\n");
      if (line > lines.length) throw refusalError(`insert_line must be from 0 to ${lines.length}, but it is ${line}`);
      return { text: lines.toSpliced(line, 0, insert_text.replace(/\n$/, "")).join("\n"), line };
    }),
);

const remove = defineCommand(z.object({ path: PATH_ARGUMENT }), async ({ path }, session) => {
  const key = pathToKey(path);
  await session.write((await findFiles(key, session)).map((file) => ({ kind: "delete", key: file.key })));
  return `${key} has been deleted.`;
});

const rename = defineCommand(
  z.object({ old_path: PATH_ARGUMENT, new_path: PATH_ARGUMENT }),
  async ({ old_path, new_path }, session) => {
    const from = pathToKey(old_path);
    const to = pathToKey(new_path);
    const files = await findFiles(from, session);
    if (to.startsWith(`${from}/`)) throw refusalError(`${quote(from)} cannot move into itself`);
    await checkCanBeFile(to, session);
    if ((await readFile(to, session)) !== undefined) throw refusalError(`${quote(to)} exists`);
    // Each file moves with its current text, so nothing is lost even though the model has not read it.
    const writes = files.flatMap((file): Write[] => [
      {
        kind: "put",
        key: to + file.key.slice(from.length),
        value: file.value,
        options: { ifVersion: null, ...optionsKeepingExpiry(file) },
      },
      { kind: "delete", key: file.key, options: { ifVersion: file.version } },
    ]);
    await session.write(writes);
    return `${from} has been renamed to ${to}.`;
  },
);

export const COMMANDS = { view, create, str_replace: replace, insert, delete: remove, rename };
