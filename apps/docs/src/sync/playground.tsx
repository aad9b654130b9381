import { errorMessage } from "@noclobber/errors";
import type { Skip } from "@noclobber/sync/plan";
import { pluralize } from "@noclobber/text";
import { defineComponent, reactive, type VNode, watch } from "vue";
import { inputValue } from "../controls.js";
import { loadFromTab, saveInTab } from "../tab-storage.js";
import { type Files, parseFiles } from "./files.js";
import { type Folders, type PassResult, runPass, type Step } from "./pass.js";

const STORAGE_KEY = "noclobber:sync";
const LABELS = { base: "At the last sync", local: "Local now", remote: "Remote now" };
const EXAMPLE = {
  base: "plan.md: ship on Friday\nnotes/api.md: 100 a minute\ndraft.md: an outline\nold.log: done",
  local: "plan.md: ship on Monday\nnotes/api.md: 100 a minute\nreport.md: an outline\n.git/HEAD: main",
  remote: "plan.md: ship on Tuesday\nnotes/api.md: 60 a minute\ndraft.md: an outline\nold.log: done",
  allowMassDelete: false,
};

const SKIP_REASONS: Record<string, string> = {
  excluded: "it is sync's own folder, or .noclobberignore excludes it",
  git_folder: "git's own folder would corrupt if it were copied piecemeal",
  database_in_use: "it belongs to a SQLite database that is in use",
  name_too_long: "its name is too long",
};

function describeStep(step: Step): string {
  if (step.type === "copy") return `${step.side === "remote" ? "Upload" : "Download"} ${step.path}`;
  if (step.type === "move") return `Move the ${step.side} ${step.path} to ${step.to}`;
  if (step.type === "conflict") return `Conflict: keep the ${step.side} ${step.path} as ${step.to}`;
  return `Delete the ${step.side} ${step.path}`;
}

function describeSkip({ path, side, reason }: Skip): string {
  return `${path} (${side}): ${SKIP_REASONS[reason] ?? reason}`;
}

function listConflictCopies({ steps }: PassResult): string[] {
  return steps.flatMap((step) => (step.type === "conflict" ? [step.to] : []));
}

function summarize(result: PassResult): string {
  const { steps, skipped, refusal } = result;
  if (refusal !== null) return `Refused (${refusal.code}). ${refusal.message}`;
  if (steps.length > 0)
    return `${pluralize(steps.length, "step")}, and ${pluralize(listConflictCopies(result).length, "conflict")}.`;
  return skipped.length === 0 ? "The two sides agree." : "The two sides agree, apart from what is skipped.";
}

function renderSection(title: string, body: VNode | VNode[]): VNode {
  return (
    <section aria-label={title}>
      <h2 class="heading">{title}</h2>
      {body}
    </section>
  );
}

function renderItems(lines: readonly string[]): VNode[] {
  return lines.map((line, index) => <li key={index}>{line}</li>);
}

function renderFiles(files: readonly (readonly [string, string])[], marked: readonly string[] = []): VNode {
  if (files.length === 0) return <p class="hint">No files.</p>;
  return (
    <ul class="listing">
      {files.map(([path, contents], index) => (
        <li key={index}>
          {marked.includes(path) ? <mark>{path}</mark> : <strong>{path}</strong>}: {contents}
        </li>
      ))}
    </ul>
  );
}

function Details({ result }: { result: PassResult }): VNode {
  const { steps, skipped, kept, local, remote } = result;
  const renderSide = (files: Files): VNode =>
    renderFiles(
      [...files].sort(([a], [b]) => (a < b ? -1 : 1)),
      listConflictCopies(result),
    );
  return (
    <div>
      {steps.length > 0 && renderSection("The plan", <ol class="listing">{renderItems(steps.map(describeStep))}</ol>)}
      {skipped.length > 0 &&
        renderSection("Skipped", <ul class="listing">{renderItems(skipped.map(describeSkip))}</ul>)}
      <div class="columns">
        {renderSection("Local afterwards", renderSide(local))}
        {renderSection("Remote afterwards", renderSide(remote))}
        {renderSection("Kept versions", [
          renderFiles(kept.map(({ path, contents }) => [path, contents])),
          <p class="hint" key="hint">
            What a pass replaces or deletes is kept in the local folder. <code>noclobber versions</code> restores it.
          </p>,
        ])}
      </div>
    </div>
  );
}

export default defineComponent(() => {
  const state = reactive(loadFromTab(STORAGE_KEY, EXAMPLE));
  watch(state, () => saveInTab(STORAGE_KEY, state));

  const renderEditor = (name: keyof Folders): VNode => (
    <label key={name}>
      {LABELS[name]}
      <textarea
        aria-label={LABELS[name]}
        rows={6}
        spellcheck={false}
        value={state[name]}
        onInput={(event) => (state[name] = inputValue(event))}
      />
    </label>
  );

  const renderStatus = (text: string, isBad: boolean): VNode => (
    <p role="status" class={["verdict", isBad && "is-bad"]}>
      <strong>{text}</strong>
    </p>
  );

  const renderOutcome = (): VNode[] => {
    const parse = (name: keyof Folders): Files => parseFiles(state[name], LABELS[name]);
    try {
      const result = runPass({ base: parse("base"), local: parse("local"), remote: parse("remote") }, state);
      return [renderStatus(summarize(result), result.refusal !== null), <Details key="details" result={result} />];
    } catch (error) {
      return [renderStatus(errorMessage(error), true)];
    }
  };

  return () => (
    <div>
      <div class="columns">{(["base", "local", "remote"] as const).map(renderEditor)}</div>
      <label class="checkbox">
        <input
          type="checkbox"
          checked={state.allowMassDelete}
          onChange={() => (state.allowMassDelete = !state.allowMassDelete)}
        />
        <code>--allow-mass-delete</code>
      </label>
      {renderOutcome()}
    </div>
  );
});
