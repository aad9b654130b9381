// The lines that a change removed and added.
import { useMutation } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Difference, DifferenceLine, KeyChange } from "./api.js";
import { escapeInvisible } from "./format.js";
import { Problems } from "./notice.js";
import { ScopeContext } from "./queries.js";
import { call } from "./server.js";
import { Agent, KeyLink, Text } from "./text.js";

/** Each run of removed or added lines is one element, so that a difference of many thousand lines stays quick. */
function groupIntoRuns(lines: readonly DifferenceLine[]): DifferenceLine[][] {
  const runs: DifferenceLine[][] = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run?.[0]?.sign === line.sign) run.push(line);
    else runs.push([line]);
  }
  return runs;
}

function LineRun({ lines }: { lines: readonly DifferenceLine[] }): VNode {
  const text = lines.map(({ sign, text }) => `${sign} ${escapeInvisible(text, true)}`).join("\n");
  return lines[0]?.sign === "-" ? <del>{text}</del> : <ins>{text}</ins>;
}

export function DifferenceLines({
  difference,
  showAll,
}: {
  difference: Difference;
  showAll?: (() => void) | undefined;
}): VNode {
  return (
    <div class="difference">
      {groupIntoRuns(difference.lines).map((lines, index) => (
        <LineRun key={index} lines={lines} />
      ))}
      {difference.is_cut && (
        <p class="cut">
          This difference is shortened.{" "}
          {showAll && (
            <button type="button" class="link" onClick={showAll}>
              Show all of it
            </button>
          )}
        </p>
      )}
    </div>
  );
}

/** A committed change's lines. Those that were cut are fetched when they are asked for. */
export function CommittedDifference({ change, version }: { change: KeyChange; version: number }): VNode {
  const { scope } = useContext(ScopeContext);
  const whole = useMutation({ mutationFn: () => call("change", { key: change.key, version, scope }) });
  const difference = change.difference.is_cut && whole.data ? whole.data.difference : change.difference;
  return (
    <>
      <DifferenceLines difference={difference} showAll={change.is_tool ? undefined : () => whole.mutate()} />
      {whole.error && <Problems messages={[whole.error.message]} />}
    </>
  );
}

/** A key's name, and its difference. A change that is only previewed has no `version`. */
export function ChangeCard({ change, version }: { change: KeyChange; version?: number }): VNode {
  const { key, is_tool, outcome, old_agent } = change;
  return (
    <section class="change-card">
      <header>
        {is_tool || outcome === "purged" ? <Text>{is_tool ? `the tool ${key}` : key}</Text> : <KeyLink name={key} />}
        <span class="muted">
          {version === undefined ? `will be ${outcome}` : outcome}
          {old_agent !== undefined && (
            <>
              ; the old value is by <Agent name={old_agent} />
            </>
          )}
        </span>
      </header>
      {version === undefined ? (
        <DifferenceLines difference={change.difference} />
      ) : (
        <CommittedDifference change={change} version={version} />
      )}
    </section>
  );
}
