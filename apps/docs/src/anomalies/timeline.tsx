import type { ScheduleOp, TraceOp } from "@noclobber/anomaly";
import { nameOf } from "@noclobber/anomaly/internal";
import { truncate } from "@noclobber/text";
import type { VNode } from "vue";
import { valueIn } from "../choice.js";
import { LAST_STEP, type Lane } from "./judge.js";

function summaryOf(op: TraceOp): string {
  const { read_set, write_set, tools_read, tools_written, depends_on } = op as ScheduleOp;
  const parts = Object.entries({
    reads: read_set,
    writes: write_set,
    uses: tools_read,
    changes: tools_written,
    "depends on": depends_on,
  });
  return truncate(
    parts.flatMap(([verb, names]) => (names?.length ? [`${verb} ${names.join(", ")}`] : [])).join("; "),
    120,
  );
}

/** The op as a line of a trace, at the lane's times. */
export function opOf({ op, read, commit }: Lane): object {
  if ("read_time" in op) return { ...op, read_time: read, write_time: commit };
  const fields = Object.entries(op).filter(([, value]) => !Array.isArray(value) || value.length > 0);
  return { ...Object.fromEntries(fields), read_at: read, commit_at: commit };
}

/** Two sliders for each op. One that is dragged past the other pushes it along. */
export function Timeline({ lanes, move }: { lanes: readonly Lane[]; move(lanes: Lane[]): void }): VNode {
  const editor = (lane: Lane, index: number): VNode => {
    const name = nameOf({ id: String(lane.op.id), agent: lane.op.agent ?? null });
    const slider = (end: "read" | "commit"): VNode => {
      const onInput = (event: Event): void => {
        const time = Number(valueIn(event));
        const [read, commit] = end === "read" ? [time, Math.max(time, lane.commit)] : [Math.min(time, lane.read), time];
        move(lanes.with(index, { ...lane, read, commit }));
      };
      return (
        <input
          type="range"
          class={`is-${end}`}
          min={0}
          max={LAST_STEP}
          value={lane[end]}
          aria-label={`${name}: ${end}`}
          onInput={onInput}
        />
      );
    };
    return (
      <div class="lane-editor" key={index}>
        <div>
          <strong>{name}</strong>
          <div class="hint">{summaryOf(lane.op)}</div>
        </div>
        <div class="track" style={{ "--from": lane.read / LAST_STEP, "--to": lane.commit / LAST_STEP }}>
          <div class="window" />
          {slider("read")}
          {slider("commit")}
        </div>
      </div>
    );
  };
  return <div>{lanes.map(editor)}</div>;
}
