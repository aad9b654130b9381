import type { Action } from "@noclobber/sync/plan";
import { pluralize } from "@noclobber/text";
import { defineComponent, reactive, type VNode } from "vue";
import { valueIn } from "../choice.js";
import { type Files, filesIn, synchronize } from "./trees.js";

const NAMES = { base: "At the last sync", local: "Local now", remote: "Remote now" };
const EXAMPLE = {
  base: "plan.md: ship on Friday\nnotes/api.md: 100 a minute\ndraft.md: an outline\nold.log: done",
  local: "plan.md: ship on Monday\nnotes/api.md: 100 a minute\nreport.md: an outline",
  remote: "plan.md: ship on Tuesday\nnotes/api.md: 60 a minute\ndraft.md: an outline\nold.log: done",
};

function sentenceOf(action: Action): string {
  const { type, path, side, to } = action as Action & { side: string; to: string };
  if (type === "copy") return `${side === "remote" ? "Upload" : "Download"} ${path}`;
  if (type === "delete") return `Delete the ${side} ${path}, which stays among the kept versions`;
  return type === "move" ? `Move the ${side} ${path} to ${to}` : `Conflict: keep the ${side} ${path} as ${to}`;
}

function Side({ title, files, copies }: { title: string; files: Files; copies: readonly string[] }): VNode {
  const line = (path: string): VNode => (
    <li key={path}>
      {copies.includes(path) ? <mark>{path}</mark> : <strong>{path}</strong>}: {files.get(path)}
    </li>
  );
  return (
    <section aria-label={title}>
      <h2 class="heading">{title}</h2>
      {files.size === 0 ? <p class="hint">No files.</p> : <ul class="listing">{[...files.keys()].sort().map(line)}</ul>}
    </section>
  );
}

function outcomeOf(texts: typeof EXAMPLE): { status: string; isBad: boolean; details: VNode | null } {
  try {
    const trees = {
      base: filesIn(texts.base, NAMES.base),
      local: filesIn(texts.local, NAMES.local),
      remote: filesIn(texts.remote, NAMES.remote),
    };
    const steps = synchronize(trees);
    const copies = steps.flatMap((step) => (step.type === "conflict" ? [step.to] : []));
    const details = (
      <div>
        {steps.length > 0 && <h2 class="heading">The plan</h2>}
        <ol class="listing" aria-label="The plan">
          {steps.map((step, at) => (
            <li key={at}>{sentenceOf(step)}</li>
          ))}
        </ol>
        <div class="columns">
          <Side title="Local afterwards" files={trees.local} copies={copies} />
          <Side title="Remote afterwards" files={trees.remote} copies={copies} />
        </div>
      </div>
    );
    return {
      status:
        steps.length === 0
          ? "The two sides agree."
          : `${pluralize(steps.length, "step")}, and ${pluralize(copies.length, "conflict")}.`,
      isBad: false,
      details,
    };
  } catch (error) {
    return { status: (error as Error).message, isBad: true, details: null };
  }
}

export default defineComponent(() => {
  const texts = reactive({ ...EXAMPLE });
  const editor = (name: keyof typeof NAMES): VNode => (
    <label key={name}>
      {NAMES[name]}
      <textarea
        aria-label={NAMES[name]}
        rows={6}
        spellcheck={false}
        value={texts[name]}
        onInput={(event) => (texts[name] = valueIn(event))}
      />
    </label>
  );
  return () => {
    const { status, isBad, details } = outcomeOf(texts);
    return (
      <div>
        <div class="columns">{(["base", "local", "remote"] as const).map(editor)}</div>
        <p role="status" class={["verdict", isBad && "is-bad"]}>
          <strong>{status}</strong>
        </p>
        {details}
      </div>
    );
  };
});
