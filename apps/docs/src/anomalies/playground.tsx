import type { Level } from "@noclobber/anomaly";
import { LEVELS, REPORT_STYLE } from "@noclobber/anomaly/internal";
import { pluralize } from "@noclobber/text";
import { defineComponent, onUnmounted, ref, shallowRef, type VNode, watch } from "vue";
import { Choice, valueIn } from "../choice.js";
import { EXAMPLES, jsonLines } from "./examples.js";
import type { Judgement, Lane, Mapping, Verdict } from "./judge.js";
import { readLink, writeLink } from "./link.js";
import { MappingForm, NO_MAPPING } from "./mapping.js";
import { Referee } from "./referee.js";
import { opOf, Timeline } from "./timeline.js";

/** A text box of more is slow to type in, and a longer link is cut short by some programs. */
const [MAX_TYPED_BYTES, MAX_LINKED_LENGTH] = [100_000, 8000];
/** Browsers limit how often an address may change. */
const LINK_DELAY_MS = 100;

function gateSays({ remediations, warnings }: Verdict): string {
  const has = (wanted: string): boolean => remediations.some(({ disposition }) => disposition === wanted);
  if (has("abort")) return "abort";
  if (has("require_approval")) return "ask for approval";
  if (has("auto_remediate")) return "fix automatically";
  return warnings.length === 0 ? "go on" : "read the warnings first";
}

function toneOf(judgement: Judgement): string {
  if ("error" in judgement || !judgement.serializable) return "is-bad";
  return judgement.warnings.length === 0 ? "is-good" : "is-doubtful";
}

function Summary({ judgement, isBusy }: { judgement: Judgement | null; isBusy: boolean }): VNode {
  const verdict = judgement !== null && "level" in judgement && !isBusy ? judgement : null;
  const tone = isBusy || judgement === null ? "" : toneOf(judgement);
  const text = verdict
    ? `Level ${verdict.level}, ${verdict.serializable ? "" : "not "}serializable. The gate says: ${gateSays(verdict)}.`
    : judgement !== null && "error" in judgement && !isBusy
      ? judgement.error
      : "Checking…";
  return (
    <p class={["verdict", tone]} role="status">
      <strong>{text}</strong>
    </p>
  );
}

export default defineComponent(() => {
  const linked = readLink();
  const trace = shallowRef<string | Blob>(linked.trace ?? (EXAMPLES["Lost write"] as string));
  const [abort, approval] = [ref(linked.abort), ref(linked.approval)];
  const [judgement, lanes, isBusy] = [shallowRef<Judgement | null>(null), shallowRef<Lane[]>([]), ref(false)];
  const mapping = shallowRef(linked.mapping);
  const referee = new Referee((latest) => {
    [judgement.value, lanes.value, isBusy.value] = [latest, "lanes" in latest ? latest.lanes : [], false];
  });
  const linkable = (): string | null =>
    typeof trace.value === "string" && trace.value.length <= MAX_LINKED_LENGTH ? trace.value : null;

  const ask = (): void => {
    isBusy.value = typeof trace.value !== "string";
    const policy = { abort_at_or_below: abort.value, require_approval_at_or_below: approval.value };
    referee.ask({ trace: new Blob([trace.value]), policy, mapping: mapping.value });
  };
  watch([trace, abort, approval, mapping], ask, { immediate: true });
  watch([trace, abort, approval, mapping], (_, __, onCleanup) => {
    const timer = setTimeout(
      () => writeLink({ trace: linkable(), abort: abort.value, approval: approval.value, mapping: mapping.value }),
      LINK_DELAY_MS,
    );
    onCleanup(() => clearTimeout(timer));
  });
  const follow = (): void => {
    const link = readLink();
    if (link.trace === null) return;
    [trace.value, abort.value, approval.value] = [link.trace, link.abort, link.approval];
    mapping.value = link.mapping;
  };
  addEventListener("hashchange", follow);
  onUnmounted(() => [referee.stop(), removeEventListener("hashchange", follow)]);

  const type = (text: string): void => {
    trace.value = text.length > MAX_TYPED_BYTES ? new Blob([text]) : text;
  };
  const take = async (file: File | undefined): Promise<void> => {
    // Bytes that are not UTF-8 stay bytes, for the checker to name.
    const text = file !== undefined && file.size <= MAX_TYPED_BYTES ? await file.text() : "\ufffd";
    if (file !== undefined) trace.value = text.includes("\ufffd") ? file : text;
  };
  const onPaste = (event: ClipboardEvent): void => {
    const text = event.clipboardData?.getData("text") ?? "";
    if (text.length <= MAX_TYPED_BYTES) return;
    event.preventDefault();
    type(text);
  };
  const onDrop = (event: DragEvent): void => {
    if (event.dataTransfer?.files.length) event.preventDefault();
    void take(event.dataTransfer?.files[0]);
  };
  const pickExample = (name: string): void => {
    type(EXAMPLES[name] ?? "");
    mapping.value = NO_MAPPING;
  };
  const move = (moved: Lane[]): void => {
    [lanes.value, trace.value] = [moved, jsonLines(moved.map(opOf))];
  };

  return () => (
    // biome-ignore lint/a11y/noStaticElementInteractions: the file input does the same for a keyboard.
    <div onDrop={onDrop} onDragover={(event) => event.preventDefault()}>
      <div class="row">
        <Choice
          label="Example"
          options={Object.keys(EXAMPLES)}
          other="Your own"
          value={Object.keys(EXAMPLES).find((name) => EXAMPLES[name] === trace.value) ?? ""}
          choose={pickExample}
        />
        <Choice
          label="Abort at or below"
          options={LEVELS}
          value={abort.value}
          choose={(level) => (abort.value = level as Level)}
        />
        <Choice
          label="Ask for approval at or below"
          options={LEVELS}
          value={approval.value}
          choose={(level) => (approval.value = level as Level)}
        />
        <label>
          Open or drop a trace
          <input type="file" onChange={(event) => take((event.target as HTMLInputElement).files?.[0])} />
        </label>
      </div>
      <label>
        Trace
        <textarea
          aria-label="Trace"
          rows={4}
          spellcheck={false}
          value={typeof trace.value === "string" ? trace.value : ""}
          placeholder={
            typeof trace.value === "string"
              ? "One op on each line, or OTLP/JSON, or a Langfuse export"
              : `A trace of ${pluralize(trace.value.size, "byte")} is checked, and not shown.`
          }
          onInput={(event) => type(valueIn(event))}
          onPaste={onPaste}
        />
      </label>
      <p class="hint">
        {linkable() === null
          ? "This trace is too large to go in a link."
          : "This page's address carries the trace and the policy. Copy it to share them."}
      </p>
      <MappingForm
        spans={judgement.value?.spans}
        mapping={mapping.value}
        change={(changed: Mapping) => (mapping.value = changed)}
      />
      {lanes.value.length > 0 && <h2 class="heading">Drag a read ○ or a commit ●, or use the arrow keys</h2>}
      <Timeline lanes={lanes.value} move={move} />
      <Summary judgement={judgement.value} isBusy={isBusy.value} />
      <style>{REPORT_STYLE.text}</style>
      {judgement.value !== null && "drawing" in judgement.value && !isBusy.value && (
        <div class="report" innerHTML={judgement.value.drawing} />
      )}
    </div>
  );
});
