import { type Catalog, epochStamp, type Head } from "./store/catalog.js";
import type { Contents } from "./store/generation.js";

/** An index's generations, and what the active one holds. */
export interface Status extends Contents {
  /** As it stands in cursors. */
  epoch: string;
  /** Null while no generation is active. */
  indexed_at: string | null;
  generations: {
    id: number;
    /** `promote` goes to `staged`, and `rollback` to `previous`. One that is `unfinished` is being built, or was killed. */
    role: "active" | "staged" | "previous" | "unfinished";
    built_at: string | null;
    /** The source's, such as `{ ignore: false }`. */
    settings: unknown;
  }[];
}

export function readStatus(catalog: Catalog, head: Head): Status {
  const roles = new Map<number | null, Status["generations"][number]["role"]>([
    [catalog.staged(), "staged"],
    [head.previous, "previous"],
    [head.active, "active"],
  ]);
  return {
    epoch: epochStamp(head),
    indexed_at: head.indexed_at,
    // A finished generation with no role is about to be dropped, and is left out.
    generations: catalog
      .rows()
      .filter(({ id, built_at }) => roles.has(id) || built_at === null)
      .map(({ id, built_at, settings }) => ({
        id,
        role: roles.get(id) ?? "unfinished",
        built_at,
        settings: JSON.parse(settings),
      })),
    ...(head.active === null
      ? { documents: 0, skipped: [], warnings: [] }
      : catalog.generation(head.active).contents()),
  };
}
