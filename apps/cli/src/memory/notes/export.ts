// `memory export --markdown`: a note for each entity, and under keys/ one for each other key.
import { join } from "node:path";
import { NoclobberError } from "@noclobber/errors";
import {
  effectiveAccess,
  folderModeFor,
  isFileStore,
  Layout,
  parseEntity,
  parseRelation,
  type Relation,
} from "@noclobber/mcp/internal/store";
import type { Item, Memory } from "@noclobber/memory";
import { fileError } from "@noclobber/memory/internal";
import { escapeControls, pluralize } from "@noclobber/text";
import type { MemoryFlags } from "../flags.js";
import type { Output } from "../subcommand.js";
import { type FolderReport, updateFolder } from "./folder.js";
import { renderEntityNote, renderKeyNote } from "./markdown.js";
import { assignFileNames } from "./names.js";

const KEYS_FOLDER = "keys";
/** The keys of the graph that get no note of their own. */
const GRAPH_BOOKKEEPING_KEY = /^graph\/(relation|inbound|imported)\//;

/** Another program may have put any value under an entity's key. */
function isEntity(item: Item, layout: Layout): boolean {
  return item.key.startsWith(layout.entities) && item.key === layout.entity(parseEntity(item).name);
}

function groupByEnd(relations: readonly Relation[], end: "from" | "to"): Map<string, Relation[]> {
  const groups = new Map<string, Relation[]>();
  for (const relation of relations) {
    if (!groups.has(relation[end])) groups.set(relation[end], []);
    groups.get(relation[end])?.push(relation);
  }
  return groups;
}

function renderEntityNotes(items: readonly Item[], layout: Layout): Map<string, string> {
  const entities = items.filter((item) => isEntity(item, layout)).map(parseEntity);
  const relations = items.filter(({ key }) => key.startsWith(layout.relations)).map(parseRelation);
  // A relation may name an entity that does not exist. Its link then leads to no note.
  const fileNames = assignFileNames([
    ...entities.map(({ name }) => name),
    ...relations.flatMap(({ from, to }) => [from, to]),
  ]);
  const outbound = groupByEnd(relations, "from");
  const inbound = groupByEnd(relations, "to");
  return new Map(
    entities.map((entity) => {
      const links = { outbound: outbound.get(entity.name) ?? [], inbound: inbound.get(entity.name) ?? [], fileNames };
      return [`${fileNames.get(entity.name)}.md`, renderEntityNote(entity, links)];
    }),
  );
}

function renderKeyNotes(items: readonly Item[], layout: Layout): Map<string, string> {
  const plainItems = items.filter(
    (item) => !isEntity(item, layout) && !GRAPH_BOOKKEEPING_KEY.test(layout.stripRoot(item.key)),
  );
  const fileNames = assignFileNames(plainItems.map(({ key }) => key));
  return new Map(plainItems.map((item) => [`${fileNames.get(item.key)}.md`, renderKeyNote(item)]));
}

export async function exportNotes(
  memory: Memory,
  folder: string,
  { namespace, store = "" }: MemoryFlags,
): Promise<Output> {
  if (folder === "") throw new NoclobberError("bad_usage", "Name the folder for --markdown.");
  const layout = new Layout(namespace);
  const { items } = await memory.list(layout.root, { order: "created" });
  if (items.length === 0 && layout.root !== "")
    throw new NoclobberError("not_found", "That namespace has no keys. See noclobber memory list.");
  // Only those who can read the store may read the notes.
  const mode = isFileStore(store) ? folderModeFor([effectiveAccess(store)]) : 0o700;
  const report: FolderReport = { written: [], unchanged: 0, removed: [], skipped: [] };
  try {
    updateFolder(folder, renderEntityNotes(items, layout), { mode, pathPrefix: "", report });
    updateFolder(join(folder, KEYS_FOLDER), renderKeyNotes(items, layout), {
      mode,
      pathPrefix: `${KEYS_FOLDER}/`,
      report,
    });
  } catch (error) {
    throw fileError(error, folder);
  }
  const { written, unchanged, removed, skipped } = report;
  const lines = [
    `Wrote ${pluralize(written.length, "note")} in ${folder}: ${unchanged} more were up to date, and ${removed.length} removed.`,
    ...(skipped.length === 0
      ? []
      : ["These files are not as an export left them, so they were left alone. Move them away, and export again:"]),
    ...skipped.map((name) => `  ${name}`),
  ];
  return { document: { folder, ...report }, lines: lines.map(escapeControls), isBad: skipped.length > 0 };
}
