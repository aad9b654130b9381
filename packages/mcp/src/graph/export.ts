import { writeFile } from "node:fs/promises";
import type { Memory } from "@noclobber/memory";
import { createFile } from "@noclobber/memory/internal";
import { escapeControls } from "@noclobber/text";
import { type Access, restrictAccess } from "../privacy.js";
import { type Layout, parseEntity, parseRelation } from "./layout.js";

/**
 * Writes the graph, as of one moment, as the reference server's file. `-` is stdout. No file is overwritten, and the
 * new one is as private as its `sources`.
 */
export async function exportGraph(
  memory: Memory,
  layout: Layout,
  path: string,
  sources: readonly Access[],
): Promise<void> {
  const [entities, relations] = await memory.transact((tx) =>
    Promise.all([tx.list(layout.entities, { order: "created" }), tx.list(layout.relations, { order: "created" })]),
  );
  const records = [
    ...entities.items.map((item) => ({ type: "entity", ...parseEntity(item) })),
    ...relations.items.map((item) => ({ type: "relation", ...parseRelation(item) })),
  ];
  const text = records.map((record) => `${escapeControls(JSON.stringify(record))}\n`).join("");
  if (path === "-") {
    process.stdout.write(text);
    return;
  }
  await createFile(path, (temporaryPath) => {
    restrictAccess(temporaryPath, sources);
    return writeFile(temporaryPath, text);
  });
}
