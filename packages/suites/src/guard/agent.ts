// A simulated model, which writes from what it remembers of the notes, however old or partial that is.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GuardParts, restoreCopy } from "@noclobber/guard/internal";
import type { Task } from "@noclobber/stress";
import { findCopyIds, type Hook, type Outcome, SimulatedClient } from "./client.js";
import type { Oracle } from "./oracle.js";
import type { Action } from "./programs.js";
import { COMMITTED_LINES, joinLines, type Project, splitLines } from "./project.js";

/** A partial read shows this many lines. */
const PART_LINES = 2;

/** How often agents got in each other's way. If one count stays at zero, the result is inconclusive. */
export type ContentionCounts = Record<"merges" | "refusals" | "waits for a lease" | "restored losses", number>;

export interface AgentOptions {
  readonly task: Task;
  readonly project: Project;
  readonly session: string;
  readonly subagent: string | undefined;
  readonly hook: Hook;
  readonly parts: GuardParts;
  readonly oracle: Oracle;
  readonly contention: ContentionCounts;
}

export class Agent {
  readonly #options: AgentOptions;
  readonly #client: SimulatedClient;
  readonly #name: string;
  /** The notes as the model believes them to be. */
  #believedLines: string[] = [];
  #linesWritten = 0;
  /** The unseen lines that the current call has removed. */
  #lost: string[] = [];

  constructor(options: AgentOptions) {
    const { task, oracle } = options;
    this.#options = options;
    this.#name = task.name;
    this.#client = new SimulatedClient({
      ...options,
      runTool: async (tool, effect) => {
        await task.point(`${tool} runs`);
        this.#lost = oracle.linesLostBy(task.name, effect);
        await task.point(`the hook after ${tool}`);
      },
    });
  }

  async act({ kind, position }: Action): Promise<void> {
    const { notes } = this.#options.project;
    const client = this.#client;
    switch (kind) {
      case "read":
        return this.#remember(splitLines(await client.read(notes)));
      case "read part":
        return this.#remember(splitLines(await client.read(notes, PART_LINES)));
      case "cat":
        return this.#remember(splitLines((await client.run("cat notes.md")).output));
      case "write":
        return this.#overwrite(this.#withNewLine(position), (text) => client.write(notes, text));
      case "write without a line":
        return this.#overwrite(this.#withoutLine(position), (text) => client.write(notes, text));
      case "here-document":
        return this.#overwrite(this.#withNewLine(position), (text) => client.run(`cat > notes.md <<'END'\n${text}END`));
      case "edit":
        return this.#edit(position);
      case "append":
        return this.#append();
      case "git checkout":
        await this.#callWithoutLoss(() => client.run("git checkout -- notes.md"));
        return;
      case "script":
        return this.#runScript(this.#withNewLine(position));
      case "increment":
        return this.#increment();
    }
  }

  #remember(lines: string[]): void {
    this.#options.oracle.markAsSeen(this.#name, lines);
    this.#believedLines = lines;
  }

  #newLine(): string {
    this.#linesWritten++;
    const line = `- note ${this.#linesWritten} of ${this.#name}.`;
    this.#options.oracle.markAsSeen(this.#name, [line]);
    return line;
  }

  #withNewLine(position: number): string[] {
    return this.#believedLines.toSpliced(position % (this.#believedLines.length + 1), 0, this.#newLine());
  }

  #withoutLine(position: number): string[] {
    return this.#believedLines.filter((_line, index) => index !== position % this.#believedLines.length);
  }

  #checkNoFault({ messages }: Outcome): void {
    assert.ok(!messages.includes("did not check"), messages);
  }

  /** Makes a call that the guard can judge beforehand, so that it must lose nothing at all. */
  async #callWithoutLoss(call: () => Promise<Outcome>): Promise<Outcome> {
    this.#lost = [];
    const outcome = await call();
    this.#checkNoFault(outcome);
    assert.ok(this.#lost.length === 0, `A line was lost: ${this.#name} removed ${JSON.stringify(this.#lost)} unseen.`);
    if (outcome.refused) this.#options.contention.refusals++;
    if (outcome.merged) this.#options.contention.merges++;
    return outcome;
  }

  /** Models retry a refused call as it is, so this one does that once. */
  async #overwrite(lines: string[], write: (text: string) => Promise<Outcome>): Promise<void> {
    const attempt = (): Promise<Outcome> => this.#callWithoutLoss(() => write(joinLines(lines)));
    let outcome = await attempt();
    if (outcome.refused) outcome = await attempt();
    if (!outcome.refused) this.#believedLines = lines;
  }

  /** Adds a line below a heading. The edit changes nothing if the heading has gone. */
  async #edit(position: number): Promise<void> {
    const heading = COMMITTED_LINES[position % COMMITTED_LINES.length] as string;
    const line = this.#newLine();
    const { notes } = this.#options.project;
    await this.#callWithoutLoss(() => this.#client.edit(notes, joinLines([heading]), joinLines([heading, line])));
    this.#believedLines = this.#believedLines.toSpliced(this.#believedLines.indexOf(heading) + 1, 0, line);
  }

  async #append(): Promise<void> {
    const line = this.#newLine();
    await this.#callWithoutLoss(() => this.#client.run(`echo '${line}' >> notes.md`));
    this.#believedLines.push(line);
  }

  /** The guard cannot see into a script. So the script may remove unseen lines, if its own call says so, with a copy. */
  async #runScript(lines: string[]): Promise<void> {
    const { project, parts, oracle, contention } = this.#options;
    const script = join(project.scratch, `${this.#name}.sh`);
    writeFileSync(script, `cat > notes.md <<'END'\n${joinLines(lines)}END\n`);
    this.#lost = [];
    const outcome = await this.#client.run(`sh '${script}'`);
    this.#checkNoFault(outcome);
    this.#believedLines = lines;
    const lost = this.#lost;
    if (lost.length === 0) return;
    const [copy] = findCopyIds(outcome.messages);
    assert.ok(copy, `A line was lost in silence: a script of ${this.#name} removed ${JSON.stringify(lost)} unseen.`);
    await restoreCopy(copy, parts).catch((error: Error) => assert.fail(`The copy did not restore: ${error.message}`));
    oracle.checkRestored(this.#name, lost);
    contention["restored losses"]++;
  }

  async #increment(): Promise<void> {
    const { project, oracle, task } = this.#options;
    const count = Number(await this.#client.read(project.counter));
    await task.point("think");
    const { refused } = await this.#callWithoutLoss(() => this.#client.write(project.counter, `${count + 1}\n`));
    if (!refused) oracle.countIncrement();
  }
}
