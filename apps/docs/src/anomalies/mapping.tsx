import { pluralize, truncate } from "@noclobber/text";
import type { VNode } from "vue";
import { inputValue } from "../controls.js";
import type { Mapping, SpanTools } from "./check.js";

export const NO_MAPPING: Mapping = { read: "", write: "" };

const MAX_LISTED_TOOLS = 50;

interface Props {
  spans: SpanTools | undefined;
  mapping: Mapping;
  change(mapping: Mapping): void;
}

function suggestedMapping({ suggestion }: SpanTools): Mapping {
  const listRules = (kind: keyof Mapping): string =>
    suggestion
      .filter((rule) => rule.kind === kind)
      .map(({ tool, argument }) => `${tool}:${argument}`)
      .join(", ");
  return { read: listRules("read"), write: listRules("write") };
}

function ToolList({ tools }: Pick<SpanTools, "tools">): VNode {
  return (
    <ul class="hint" aria-label="Tools in the spans">
      {tools.slice(0, MAX_LISTED_TOOLS).map(({ tool, arguments: names }) => (
        <li key={tool}>
          <strong>{truncate(tool)}</strong>: {names.map((name) => truncate(name)).join(", ") || "no arguments recorded"}
        </li>
      ))}
      {tools.length > MAX_LISTED_TOOLS && <li>and {pluralize(tools.length - MAX_LISTED_TOOLS, "more tool")}</li>}
    </ul>
  );
}

/** The playground's `--read` and `--write`. It stays while it holds text, so that a mistake in it can be mended. */
export function MappingForm({ spans, mapping, change }: Props): VNode | null {
  if (spans === undefined && mapping.read + mapping.write === "") return null;
  const field = (kind: keyof Mapping, label: string): VNode => (
    <label>
      {label}
      <input
        type="text"
        spellcheck={false}
        placeholder="tool:argument, tool:argument"
        value={mapping[kind]}
        onInput={(event) => change({ ...mapping, [kind]: inputValue(event) })}
      />
    </label>
  );
  return (
    <section>
      <h2 class="heading">Which tools read and write, and which argument is the key?</h2>
      {spans !== undefined && <ToolList tools={spans.tools} />}
      <div class="columns">
        {field("read", "Tools that read")}
        {field("write", "Tools that write")}
      </div>
      <div class="row">
        {spans !== undefined && spans.suggestion.length > 0 && (
          <button type="button" onClick={() => change(suggestedMapping(spans))}>
            Guess from the names
          </button>
        )}
        <button type="button" onClick={() => change(NO_MAPPING)}>
          Clear
        </button>
      </div>
    </section>
  );
}
