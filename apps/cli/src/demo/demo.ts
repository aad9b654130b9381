// `noclobber demo`. Its first part, on files, is in files.ts. Its second part, on stores, is here.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { analyze, type Report, type ScheduleOp } from "@noclobber/anomaly";
import { openMemory } from "@noclobber/memory";
import { formatResult, runParallel } from "@noclobber/stress";
import { withTempFolder } from "@noclobber/stress/internal";
import { EXIT, type ExitCode } from "../errors.js";
import { alignColumns, paragraph, table } from "../terminal/layout.js";
import { colors, printJson, printLines } from "../terminal/output.js";
import { type AgentResult, openJsonStore, readNotes, TEAM } from "./demo-agents.js";
import { colorStatus, renderFilesDemo, runFilesDemo } from "./files.js";

const NOTES = TEAM.flatMap(({ agent, notes }) => notes.map((note) => ({ agent, note })));

/** How the team fared on one store. Every write was acknowledged. */
interface StoreOutcome {
  notes: { agent: string; note: string; kept: boolean }[];
  lost: number;
  retries: number;
  ops: ScheduleOp[];
  report: Report;
}

async function runTeam(role: "plain" | "transactional", file: string): Promise<AgentResult[]> {
  let agentResults: AgentResult[] = [];
  const result = await runParallel({
    module: new URL("./demo-agents.js", import.meta.url),
    roles: { [role]: TEAM.length },
    using: "processes",
    data: file,
    check: (values) => {
      // These are the values that the role's function in demo-agents.ts returned.
      agentResults = values[role] as AgentResult[];
    },
  });
  if (result.verdict !== "passed") throw new Error(formatResult(result));
  return agentResults;
}

function summarize(agentResults: readonly AgentResult[], stored: readonly unknown[], ops: ScheduleOp[]): StoreOutcome {
  const notes = NOTES.map(({ agent, note }) => ({ agent, note, kept: stored.includes(note) }));
  const retries = agentResults.reduce((sum, agentResult) => sum + agentResult.retries, 0);
  return { notes, lost: notes.filter(({ kept }) => !kept).length, retries, ops, report: analyze(ops) };
}

async function runOnJsonFile(file: string): Promise<StoreOutcome> {
  await writeFile(file, "{}");
  const agentResults = await runTeam("plain", file);
  const stored = await readNotes(openJsonStore(file));
  const ops = agentResults.flatMap((agentResult) => agentResult.ops);
  return summarize(agentResults, stored, ops);
}

async function runOnMemory(file: string): Promise<StoreOutcome> {
  const agentResults = await runTeam("transactional", file);
  const memory = await openMemory(file);
  const [stored, ops] = await Promise.all([readNotes(memory), memory.history()]).finally(() => memory.close());
  return summarize(agentResults, stored, ops);
}

function renderStoresDemo(plain: StoreOutcome, memory: StoreOutcome): string[] {
  const status = ({ notes }: StoreOutcome, index: number): string => (notes[index]?.kept ? "kept" : "LOST");
  const notes = alignColumns([
    ["agent", "note", "plain", "noclobber"],
    ...NOTES.map(({ agent, note }, index) => [agent, note, status(plain, index), status(memory, index)]),
  ]);

  const row = (label: string, figure: (outcome: StoreOutcome) => unknown): string[] => [
    label,
    String(figure(plain)),
    String(figure(memory)),
  ];
  const summary = [
    ["", "plain", "noclobber"],
    row("writes acknowledged", (outcome) => outcome.notes.length),
    row("writes lost", ({ lost }) => lost),
    row("retries", ({ retries }) => retries),
    row("level reached", ({ report }) => report.level),
    row("serializable", ({ report }) => (report.serializable ? "yes" : "no")),
  ];
  return [
    colors.bold("Memory"),
    paragraph(
      `${TEAM.length} agents run at once, as processes. Each reads the shared notes, thinks, and adds one, twice.`,
    ),
    paragraph("The same code runs on a plain JSON file, and on noclobber's memory."),
    "",
    ...notes.map((cells) => `   ${cells.map(colorStatus).join("  ")}`),
    "",
    ...table(summary, 3),
    "",
    paragraph(
      "On the plain store, no agent got an error. This is the first thing that noclobber check finds in its trace:",
    ),
    paragraph(plain.report.anomalies[0]?.explanation ?? "Nothing.", 3),
    "",
    paragraph("Next, for coding agents: noclobber guard install."),
    paragraph("For your own agents: record them with @noclobber/anomaly, or give them @noclobber/memory."),
  ];
}

/** It exits 0 although writes are lost, since showing that is its purpose. */
export async function runDemo({ json }: { json?: boolean }): Promise<ExitCode> {
  const { files, plain, memory } = await withTempFolder(async (folder) => ({
    files: await runFilesDemo(folder),
    plain: await runOnJsonFile(join(folder, "notes.json")),
    memory: await runOnMemory(join(folder, "notes.db")),
  }));
  if (json) printJson({ files, plain, memory });
  else printLines([...renderFilesDemo(files), "", ...renderStoresDemo(plain, memory)]);
  return EXIT.good;
}
