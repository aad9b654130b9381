// The view of the keys, files and agents that have the most contention.
import type { ComponentChildren, VNode } from "preact";
import type { HotSpots } from "./api.js";
import { formatDuration, HOUR_MS } from "./format.js";
import { Loaded, Problems } from "./notice.js";
import { useLiveQuery } from "./queries.js";
import { currentHashWith, navigate, type Route } from "./route.js";
import { AgentLink, KeyLink, Text } from "./text.js";

const PERIODS = [
  { name: "", label: "all that is kept", milliseconds: undefined },
  { name: "hour", label: "the last hour", milliseconds: HOUR_MS },
  { name: "day", label: "the last 24 hours", milliseconds: 24 * HOUR_MS },
  { name: "week", label: "the last 7 days", milliseconds: 7 * 24 * HOUR_MS },
] as const;

type Figure = number | string;

function formatFigure(value: Figure): string {
  return value.toLocaleString("en-US");
}

interface TableProps {
  readonly title: string;
  readonly columns: readonly string[];
  readonly rows: readonly { name: ComponentChildren; figures: readonly Figure[] }[];
  readonly whenEmpty: string;
}

function Table({ title, columns, rows, whenEmpty }: TableProps): VNode {
  return (
    <section class="panel" aria-label={title}>
      <h3>{title}</h3>
      {rows.length === 0 ? (
        <p class="empty">{whenEmpty}</p>
      ) : (
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column} scope="col">
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ name, figures }, row) => (
              <tr key={row}>
                <th scope="row">{name}</th>
                {figures.map((value, column) => (
                  <td key={column}>{formatFigure(value)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </section>
  );
}

function Totals({ total }: Pick<HotSpots, "total">): VNode {
  const figures: [string, Figure][] = [
    ["Attempts lost to conflicts", total.attempts],
    ["Time that they had run", formatDuration(total.lost_ms)],
    ["File writes merged", total.merges],
    ["File writes refused", total.refusals],
    ["Losses in files", total.losses],
  ];
  return (
    <dl class="totals">
      {figures.map(([label, value]) => (
        <div key={label} class="panel">
          <dt>{label}</dt>
          <dd>{formatFigure(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

function Tables({ keys, files, agents }: HotSpots): VNode {
  return (
    <div class="tables">
      <Table
        title="Hottest keys"
        columns={["Key", "Attempts lost", "Time lost", "Writes"]}
        rows={keys.map(({ key, attempts, lost_ms, writes }) => ({
          name: <KeyLink name={key} />,
          figures: [attempts, formatDuration(lost_ms), writes],
        }))}
        whenEmpty="No key was written in this period."
      />
      <Table
        title="Hottest files"
        columns={["File", "Losses", "Refusals", "Merges", "Changes"]}
        rows={files.map(({ path, losses, refusals, merges, changes }) => ({
          name: (
            <span class="key">
              <Text>{path}</Text>
            </span>
          ),
          figures: [losses, refusals, merges, changes],
        }))}
        whenEmpty="The guard logged nothing in this period."
      />
      <Table
        title="Agents that lost attempts"
        columns={["Agent", "Attempts lost", "Time lost"]}
        rows={agents.map(({ agent, attempts, lost_ms }) => ({
          name: <AgentLink name={agent} />,
          figures: [attempts, formatDuration(lost_ms)],
        }))}
        whenEmpty="There was no conflict in this period."
      />
    </div>
  );
}

export function HotSpotsView({ route }: { route: Route }): VNode {
  const period = PERIODS.find(({ name }) => name === route.period) ?? PERIODS[0];
  const live = useLiveQuery("hot_spots", { period_ms: period.milliseconds });
  return (
    <>
      <div class="toolbar">
        <h2>Where agents get in each other's way</h2>
        <label class="pushed-right">
          Period
          <select
            value={period.name}
            onChange={(event) => navigate(currentHashWith({ period: event.currentTarget.value }))}
          >
            {PERIODS.map(({ name, label }) => (
              <option key={name} value={name}>
                {label}
              </option>
            ))}
          </select>
        </label>
      </div>
      <Loaded from={live}>
        {(hotSpots) => (
          <>
            <Problems messages={hotSpots.problems} />
            <Totals total={hotSpots.total} />
            <Tables {...hotSpots} />
            <p class="muted">
              An attempt that was stale on several keys counts for each of them. For an agent that calls tools, as over
              MCP, the time is only that of the refused call. {hotSpots.caveats.join(" ")}
            </p>
          </>
        )}
      </Loaded>
    </>
  );
}
