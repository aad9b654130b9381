import type { TraceOp } from "@noclobber/anomaly";
import { describeOp } from "@noclobber/anomaly/internal";
import { truncate } from "@noclobber/text";
import type { VNode } from "vue";
import { inputValue } from "../controls.js";
import { LAST_STEP, type MovableOp } from "./movable-ops.js";

const MAX_SUMMARY_CHARS = 120;

type End = "read" | "commit";

function summarize(op: TraceOp): string {
  const namesByVerb = {
    reads: op.read_set,
    writes: op.write_set,
    ...(!("read_time" in op) && { uses: op.tools_read, changes: op.tools_written, "depends on": op.depends_on }),
  };
  const clauses = Object.entries(namesByVerb).flatMap(([verb, names]) =>
    names?.length ? [`${verb} ${names.join(", ")}`] : [],
  );
  return truncate(clauses.join("; "), MAX_SUMMARY_CHARS);
}

/** An end that is moved past the other pushes it along. */
function moveEnd(movable: MovableOp, end: End, step: number): MovableOp {
  if (end === "read") return { ...movable, read: step, commit: Math.max(step, movable.commit) };
  return { ...movable, read: Math.min(step, movable.read), commit: step };
}

/** Two sliders for each op: one for its read, and one for its commit. */
export function Sliders({ ops, move }: { ops: readonly MovableOp[]; move(ops: MovableOp[]): void }): VNode | null {
  const renderOp = (movable: MovableOp, index: number): VNode => {
    const name = describeOp({ id: String(movable.op.id), agent: movable.op.agent ?? null });
    const renderSlider = (end: End): VNode => (
      <input
        type="range"
        class={`is-${end}`}
        min={0}
        max={LAST_STEP}
        value={movable[end]}
        aria-label={`${name}: ${end}`}
        onInput={(event) => move(ops.with(index, moveEnd(movable, end, Number(inputValue(event)))))}
      />
    );
    return (
      <div class="lane-editor" key={index}>
        <div>
          <strong>{name}</strong>
          <div class="hint">{summarize(movable.op)}</div>
        </div>
        <div class="track" style={{ "--from": movable.read / LAST_STEP, "--to": movable.commit / LAST_STEP }}>
          <div class="window" />
          {renderSlider("read")}
          {renderSlider("commit")}
        </div>
      </div>
    );
  };
  if (ops.length === 0) return null;
  return (
    <section>
      <h2 class="heading">Drag a read ○ or a commit ●, or use the arrow keys</h2>
      <p class="hint">This rewrites the trace, with whole numbers for its times. Undo brings your own text back.</p>
      {ops.map(renderOp)}
    </section>
  );
}
