import { defineComponent, onUnmounted, shallowRef, watch } from "vue";
import type { CheckResult, Mapping } from "./check.js";
import { Checker } from "./checker.js";
import type { Thresholds } from "./link.js";
import { MappingForm } from "./mapping.js";
import { type MovableOp, toTraceText } from "./movable-ops.js";
import { Sliders } from "./sliders.js";
import { TraceEditor } from "./trace-editor.js";
import { FullReport, GateForm, LevelScale, Status } from "./verdict.js";
import { Workspace } from "./workspace.js";

/** Takes files that are dropped anywhere on the page, which the browser would otherwise open in its place. */
function listenForDrops(onFiles: (files: File[]) => void, signal: AbortSignal): void {
  const onDragOver = (event: DragEvent): void => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  };
  const onDrop = (event: DragEvent): void => {
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length === 0) return;
    event.preventDefault();
    onFiles(files);
  };
  addEventListener("dragover", onDragOver, { signal });
  addEventListener("drop", onDrop, { signal });
}

export default defineComponent(() => {
  const workspace = new Workspace();
  const { state } = workspace;
  const lastResult = shallowRef<CheckResult | null>(null);
  /** Whether `lastResult` is withheld. Typed text is checked so quickly that to hide its last result would only flicker. */
  const isResultStale = shallowRef(false);
  const movableOps = shallowRef<readonly MovableOp[]>([]);

  const checker = new Checker((result) => {
    lastResult.value = result;
    isResultStale.value = false;
    movableOps.value = "verdict" in result ? result.verdict.movableOps : [];
  });
  watch(
    [() => state.trace, () => state.thresholds, () => state.mapping, () => state.isLoading],
    ([trace, { abort, approval }, mapping, isLoading], [, , , wasLoading]) => {
      if (isLoading) return;
      if (wasLoading || typeof trace !== "string") isResultStale.value = true;
      checker.request({ trace, mapping, policy: { abort_at_or_below: abort, require_approval_at_or_below: approval } });
    },
    { immediate: true },
  );

  const unmounting = new AbortController();
  listenForDrops((files) => workspace.openFiles(files), unmounting.signal);
  onUnmounted(() => {
    unmounting.abort();
    checker.stop();
    workspace.close();
  });

  const move = (ops: MovableOp[]): void => {
    movableOps.value = ops;
    workspace.move(toTraceText(ops));
  };

  const currentResult = (): CheckResult | null => {
    if (state.isLoading) return null;
    if (state.problem !== null) return { error: state.problem };
    return isResultStale.value ? null : lastResult.value;
  };

  return () => {
    const result = currentResult();
    const verdict = result !== null && "verdict" in result ? result.verdict : null;
    return (
      <div>
        <TraceEditor workspace={workspace} />
        <MappingForm
          spans={lastResult.value?.spans}
          mapping={state.mapping}
          change={(mapping: Mapping) => workspace.setMapping(mapping)}
        />
        <Sliders ops={verdict === null ? [] : movableOps.value} move={move} />
        <Status result={result} />
        <LevelScale verdict={verdict} />
        <GateForm
          thresholds={state.thresholds}
          change={(changes: Partial<Thresholds>) => workspace.setThresholds(changes)}
        />
        {verdict !== null && <FullReport verdict={verdict} />}
      </div>
    );
  };
});
