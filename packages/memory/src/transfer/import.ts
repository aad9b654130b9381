// Imports a whole export into a new store, or plain entries into any. Either is one transaction.
import { isDeepStrictEqual } from "node:util";
import { BOOLEAN, checkOptions, errorMessage } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { NAME } from "../keys.js";
import { type PutOptions, WriteSetBuilder } from "../model/write-set.js";
import type { Store } from "../store.js";
import { transact } from "../transaction/transact.js";
import { LONG_RULES, type LongOptions } from "../upkeep/progress.js";
import { type Line, readJsonLines, type Source } from "./files.js";
import { badLine, EXPORT_FORMAT, notImported } from "./records.js";
import { importWhole } from "./restore.js";

/** Options of `import`. */
export interface ImportOptions extends LongOptions {
  agent?: string | undefined;
  /** Lets plain entries replace other values. By default, that fails the import. */
  overwrite?: boolean | undefined;
}

interface PlainEntry extends Pick<PutOptions, "text"> {
  readonly key: string;
  readonly value: unknown;
  readonly expires_at?: unknown;
}

/** What is left of an entry's time to live, if it has one. */
function remainingTtl({ expires_at }: PlainEntry, line: number): number | undefined {
  if (expires_at === undefined || expires_at === null) return undefined;
  const hasZone = typeof expires_at === "string" && /^\d{4}-\d\d-\d\d[T ].*(Z|[+-]\d\d:?\d\d)$/i.test(expires_at);
  const time = hasZone ? Date.parse(expires_at) : Number.NaN;
  if (Number.isNaN(time))
    throw badLine(line, `"expires_at" must be a time with its zone, such as 2030-01-31T12:00:00Z.`);
  return time - Date.now();
}

async function importEntries(
  store: Store,
  first: Line,
  lines: AsyncGenerator<Line>,
  options: ImportOptions,
): Promise<number> {
  const { agent, overwrite = false, signal } = options;
  // This write set is never committed. It only checks each line as it comes, and bounds how much is held in memory.
  const checker = new WriteSetBuilder();
  const entries = new Map<string, { value: unknown; options: PutOptions }>();
  const add = ({ record, number: line }: Line): void => {
    const entry = record as Partial<PlainEntry>;
    const { key, value, text } = entry;
    if (key === undefined || value === undefined)
      throw badLine(line, `it needs a "key" and a "value", in small letters.`);
    if (entries.has(key) && !isDeepStrictEqual(entries.get(key)?.value, value))
      throw badLine(line, `${quote(key)} came before, with another value.`);
    const ttl = remainingTtl({ ...entry, key, value }, line);
    if (ttl !== undefined && ttl <= 0) return;
    try {
      checker.put(key, value, { text, ttl });
    } catch (error) {
      throw badLine(line, errorMessage(error));
    }
    entries.set(key, { value, options: { text, ttl } });
  };
  add(first);
  for await (const line of lines) add(line);

  return transact(store, {}, { agent, signal }, async (tx) => {
    const storedItems = await tx.items([...entries.keys()]);
    const changed = [...entries].filter(([key, entry], index) => {
      if (storedItems[index] === undefined) return true;
      const isDifferent = !isDeepStrictEqual(storedItems[index].value, entry.value);
      if (isDifferent && !overwrite)
        throw notImported(`The store has another value for ${quote(key)}. Ask to overwrite, if it is to be replaced.`);
      return (
        isDifferent || (overwrite && (entry.options.ttl !== undefined || storedItems[index].expires_at !== undefined))
      );
    });
    for (const [key, entry] of changed) tx.put(key, entry.value, entry.options);
    return changed.length;
  });
}

export async function importStore(store: Store, source: Source, options: ImportOptions): Promise<{ keys: number }> {
  checkOptions("import()", options, { ...LONG_RULES, agent: NAME, overwrite: BOOLEAN });
  const lines = readJsonLines(source);
  try {
    const first = await lines.next();
    if (first.done) throw notImported("The file is empty.");
    const isWhole = first.value.record.format === EXPORT_FORMAT;
    return { keys: await (isWhole ? importWhole : importEntries)(store, first.value, lines, options) };
  } finally {
    await lines.return(undefined);
  }
}
