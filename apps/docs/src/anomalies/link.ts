// The playground's state as the fragment of its address, which a browser sends to no server.
import type { Level } from "@noclobber/anomaly";
import { LEVELS } from "@noclobber/anomaly/internal";
import type { Mapping } from "./check.js";

/** Some programs cut a longer link short. */
export const MAX_LINKED_CHARS = 8000;

export interface Thresholds {
  readonly abort: Level;
  readonly approval: Level;
}

export const DEFAULT_THRESHOLDS: Thresholds = { abort: "l0", approval: "l1" };

/** What a link has in the place of its trace. */
export type LinkedTrace =
  | { readonly kind: "text"; readonly text: string }
  /** The trace is too large for a link. The browser that made the link has it under this id. */
  | { readonly kind: "stored"; readonly id: string }
  | { readonly kind: "cut_short" };

export interface Link {
  readonly trace: LinkedTrace;
  readonly thresholds: Thresholds;
  readonly mapping: Mapping;
}

function parseLinkedTrace(fields: URLSearchParams): LinkedTrace {
  const text = fields.get("trace");
  const length = fields.get("length");
  // The first lines of a trace can look safe when the whole of it is not.
  if (length !== null && Number(length) !== text?.length) return { kind: "cut_short" };
  return text === null ? { kind: "stored", id: fields.get("stored") ?? "" } : { kind: "text", text };
}

/** Null if the fragment is not one of ours, such as an empty one or the anchor of a heading. */
export function parseLink(fragment: string): Link | null {
  const fields = new URLSearchParams(fragment);
  if (!fields.has("abort") && !fields.has("trace")) return null;
  const level = (name: keyof Thresholds): Level =>
    LEVELS.find((known) => known === fields.get(name)) ?? DEFAULT_THRESHOLDS[name];
  return {
    trace: parseLinkedTrace(fields),
    thresholds: { abort: level("abort"), approval: level("approval") },
    mapping: { read: fields.get("read") ?? "", write: fields.get("write") ?? "" },
  };
}

export function formatLink({ trace, thresholds, mapping }: Link): string {
  const hasMapping = mapping.read !== "" || mapping.write !== "";
  return String(
    new URLSearchParams({
      ...thresholds,
      ...(hasMapping && mapping),
      ...(trace.kind === "text" && { length: String(trace.text.length), trace: trace.text }),
      ...(trace.kind === "stored" && { stored: trace.id }),
    }),
  );
}
