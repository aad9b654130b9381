// The modes with merging on, in memory.
import assert from "node:assert/strict";
import type { Result, Step, Trial } from "@noclobber/stress";
import { checkFixpoint, createClient, createMemoryFolder, createRemote, type Flaw, runOnePass } from "./clients.js";
import { createRandom, type RandomBelow } from "./edits.js";
import { FaultInjector } from "./fault-injector.js";
import { joinLines, LineLedger, splitLines } from "./line-ledger.js";
import { type Coverage, countEvent, runSeeds } from "./run-seeds.js";

const ROUNDS = 12;
const SETTLING_PASSES = 5;
const NAMES = ["notes.md", "dir/log.md"];

type MemoryFolder = ReturnType<typeof createMemoryFolder>;

interface EditContext {
  readonly randomBelow: RandomBelow;
  readonly steps: Step[];
  readonly ledger: LineLedger;
  /** The folders in which somebody edits. */
  readonly folders: readonly MemoryFolder[];
}

interface MergeScenario {
  readonly hasFaults: boolean;
  clientCount(seed: number): number;
  /** Returns the function that makes the next edit. */
  createEditor(context: EditContext): () => void;
  checkRemote?(remote: MemoryFolder): void;
}

/** The lines that a file starts with. Each folder has a section of its own, between two lines that nobody touches. */
function initialLines(name: string, folders: readonly MemoryFolder[]): string[] {
  return folders.flatMap((folder) => [`${name}: start of ${folder.name}`, `${name}: end of ${folder.name}`]);
}

async function runSeed(
  scenario: MergeScenario,
  flaw: Flaw,
  seed: number,
  steps: Step[],
  coverage: Coverage,
): Promise<void> {
  const randomBelow = createRandom(seed);
  const remote = createRemote(seed);
  const locals = Array.from({ length: scenario.clientCount(seed) }, (_, number) =>
    createMemoryFolder(`client ${number}`),
  );
  const folders = [...locals, remote];
  const ledger = new LineLedger(NAMES.flatMap((name) => initialLines(name, folders)));
  for (const name of NAMES) remote.save(name, joinLines(initialLines(name, folders)));
  // Stale edits on the remote itself are noticed only while it has one client.
  const editedFolders = scenario.hasFaults || locals.length === 1 ? folders : locals;
  const edit = scenario.createEditor({ randomBelow, steps, ledger, folders: editedFolders });
  const injector = new FaultInjector({ randomBelow, steps, coverage, hasFaults: scenario.hasFaults, edit });
  const reliableClients = locals.map(({ side }) => ({ ...createClient(side, remote.side, flaw), merges: true }));
  const clients = reliableClients.map((client) => injector.wrap(client, client.folderId));
  try {
    for (const client of reliableClients) await runOnePass(client);
    for (let round = 0; round < ROUNDS; round++) {
      for (let edits = 1 + randomBelow(4); edits > 0; edits--) edit();
      for (const { merged, conflicts, warnings } of await injector.runPasses(clients)) {
        countEvent(coverage, "merges", merged);
        if (scenario.hasFaults) countEvent(coverage, "conflicts", conflicts.length);
        else countEvent(coverage, "stale edits", warnings.length);
      }
      for (const folder of folders) ledger.checkNothingInvented(folder.texts());
    }
    for (let pass = 0; pass < SETTLING_PASSES; pass++) for (const client of reliableClients) await runOnePass(client);
    ledger.checkSettled(folders.map((folder) => folder.texts()));
    scenario.checkRemote?.(remote);
    for (const client of reliableClients) await checkFixpoint(client, remote.texts());
  } finally {
    for (const { state } of reliableClients) state.close();
  }
}

/** Users add, append and remove lines anywhere, in the file as it is at that moment. */
function editsAnywhere({ randomBelow, steps, ledger, folders }: EditContext): () => void {
  return () => {
    const folder = folders[randomBelow(folders.length)] as MemoryFolder;
    const name = NAMES[randomBelow(NAMES.length)] as string;
    const text = folder.texts().get(name);
    if (text === undefined) return;
    const lines = splitLines(text);
    const kind = (["insert", "insert", "append", "remove"] as const)[randomBelow(4)];
    let line: string | undefined;
    if (kind === "remove") {
      [line] = lines.splice(randomBelow(lines.length + 1), 1);
      if (line === undefined) return;
      ledger.removed.add(line);
    } else {
      line = `line ${ledger.written.size}`;
      lines.splice(kind === "append" ? lines.length : randomBelow(lines.length + 1), 0, line);
      ledger.written.add(line);
    }
    steps.push({ task: folder.name, point: `${kind} "${line}" in ${name}`, fault: null });
    folder.save(name, joinLines(lines));
  };
}

/** Each agent reads the file, and at its next turn saves what it read with one more line in its own section. */
function agentsThatThink({ randomBelow, steps, ledger, folders }: EditContext): () => void {
  const name = NAMES[0] as string;
  const lastRead = new Map<MemoryFolder, string>();
  return () => {
    const folder = folders[randomBelow(folders.length)] as MemoryFolder;
    const read = lastRead.get(folder);
    lastRead.delete(folder);
    if (read !== undefined) {
      const line = `line ${ledger.written.size}`;
      const end = `${name}: end of ${folder.name}\n`;
      ledger.written.add(line);
      steps.push({ task: folder.name, point: `save with "${line}"`, fault: null });
      folder.save(name, read.replace(end, `${line}\n${end}`));
    }
    // Some read again at once, before any pass can have seen their save.
    if (read !== undefined && randomBelow(2) === 0) return;
    steps.push({ task: folder.name, point: "read", fault: null });
    lastRead.set(folder, folder.texts().get(name) as string);
  };
}

export function runMerging(flaw: Flaw, trial: Partial<Trial>): Promise<Result> {
  const scenario: MergeScenario = { hasFaults: true, clientCount: () => 3, createEditor: editsAnywhere };
  const requiredEvents = ["merges", "conflicts", "edits during a pass", "failed calls", "lost replies"];
  return runSeeds(trial, requiredEvents, (...args) => runSeed(scenario, flaw, ...args));
}

export function runAgents(flaw: Flaw, trial: Partial<Trial>): Promise<Result> {
  const scenario: MergeScenario = {
    hasFaults: false,
    clientCount: (seed) => (seed % 2 === 0 ? 3 : 1),
    createEditor: agentsThatThink,
    // A mutant makes conflict copies too, but its run has to go on until a line is lost.
    checkRemote: (remote) =>
      assert(flaw !== "none" || remote.texts().size === NAMES.length, "Lines went into a conflict copy"),
  };
  return runSeeds(trial, ["merges", "stale edits", "edits during a pass"], (...args) =>
    runSeed(scenario, flaw, ...args),
  );
}
