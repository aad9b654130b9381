// The ways in which a trace gets into the playground: an example, files, typing and pasting.
import { pluralize, truncate } from "@noclobber/text";
import type { VNode } from "vue";
import { Button, inputValue, Menu } from "../controls.js";
import { EXAMPLES, findExampleName } from "./examples.js";
import { NO_MAPPING } from "./mapping.js";
import { MAX_TYPED_CHARS, type TraceFile, traceSize } from "./trace.js";
import type { Workspace, WorkspaceState } from "./workspace.js";

const MAX_NAMED_FILES = 10;

const KEEPING_NOTES: Record<WorkspaceState["keptIn"], string> = {
  link: "This page's address carries the trace and the policy. Copy it to share them.",
  browser_soon: "A link cannot carry this trace. Saving it in this browser…",
  browser: "A link cannot carry this trace, so to share it, send its file. It is saved in this browser.",
  nowhere: "A link cannot carry this trace, and this browser would not save it. A reload will lose it.",
};

function describeFiles(files: readonly TraceFile[]): string {
  const names = files.slice(0, MAX_NAMED_FILES).map(({ name }) => truncate(name));
  if (files.length > names.length) names.push(`and ${files.length - names.length} more`);
  const lead =
    files.length > 1 ? `${pluralize(files.length, "file")} are checked as one run` : "Checked, and not shown";
  return `${lead}: ${names.join(", ")} (${pluralize(traceSize(files), "byte")}).`;
}

export function TraceEditor({ workspace }: { workspace: Workspace }): VNode {
  const { trace, keptIn, problem, undos, redos } = workspace.state;

  const onFilesChosen = ({ target }: Event): void => {
    if (!(target instanceof HTMLInputElement) || !target.files?.length) return;
    void workspace.openFiles([...target.files]);
    // An input that still holds a file reports no change when that file is chosen again.
    target.value = "";
  };

  /** A paste that is too large for the box goes where it would have gone, but the result is not shown. */
  const onPaste = (event: ClipboardEvent): void => {
    const box = event.target;
    const pasted = event.clipboardData?.getData("text") ?? "";
    if (!(box instanceof HTMLTextAreaElement) || pasted.length <= MAX_TYPED_CHARS) return;
    event.preventDefault();
    const parts = [box.value.slice(0, box.selectionStart), pasted, box.value.slice(box.selectionEnd)];
    workspace.replace([{ name: "the pasted text", bytes: new Blob(parts) }]);
  };

  return (
    <div>
      <div class="row">
        <Menu
          label="Example"
          options={Object.keys(EXAMPLES)}
          placeholder="Your own"
          value={findExampleName(trace)}
          choose={(name) => workspace.replace(EXAMPLES[name] ?? "", NO_MAPPING)}
        />
        <label class="file-button">
          Open or drop trace files
          <input type="file" multiple onChange={onFilesChosen} />
        </label>
        <div class="row">
          <Button label="Undo" isEnabled={undos.length > 0} press={() => workspace.undo()} />
          <Button label="Redo" isEnabled={redos.length > 0} press={() => workspace.redo()} />
        </div>
      </div>
      <label>
        Trace
        <textarea
          aria-label="Trace"
          rows={4}
          spellcheck={false}
          value={typeof trace === "string" ? trace : ""}
          placeholder={
            typeof trace === "string"
              ? "One op on each line, or OTLP/JSON, or a Langfuse export"
              : "Type to start afresh"
          }
          onInput={(event) => workspace.edit(inputValue(event))}
          onPaste={onPaste}
        />
      </label>
      {typeof trace !== "string" && <p>{describeFiles(trace)}</p>}
      {problem === null && <p class="hint">{KEEPING_NOTES[keptIn]}</p>}
    </div>
  );
}
