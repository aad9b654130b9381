// How many runs `reduced` needs to finish a search, beside `exhaustive`.
import assert from "node:assert/strict";
import { explore, type Scenario, type Task } from "@noclobber/stress";
import { formatNumber, printHeader, printRow } from "../report.js";

const MIN_SAVING = 100;
const BY_KEY = { get: (key: string) => ({ reads: [key] }), set: (key: string) => ({ writes: [key] }) };

const threeTasks: Scenario = (world) => {
  const body = async (task: Task): Promise<void> => {
    await task.point("own", undefined, { writes: [task.name] });
    await task.point("shared", undefined, { writes: ["shared"] });
  };
  return world.run({ a: body, b: body, c: body });
};

const fiveAgents: Scenario = async (world) => {
  const data = new Map<string, number>();
  const body = async (task: Task): Promise<void> => {
    const store = task.wrap(data, { access: BY_KEY });
    const add = async (): Promise<unknown> => store.set("count", ((await store.get("count")) ?? 0) + 1);
    await store.set(`draft/${task.name}`, (await store.get("plan")) ?? 0);
    await world.mutex("count").hold(task, add, {});
    await store.set(`result/${task.name}`, (await store.get(`draft/${task.name}`)) ?? 0);
  };
  await world.run({ a: body, b: body, c: body, d: body, e: body });
  assert.equal(data.get("count"), 5);
};

export async function reduction(): Promise<string[]> {
  const misses: string[] = [];
  printHeader(["Runs to finish the search", "exhaustive", "reduced"]);
  const scenarios = { "Three tasks of two points": threeTasks, "Five agents on a keyed store": fiveAgents };
  for (const [name, scenario] of Object.entries(scenarios)) {
    const all = await explore(scenario);
    const reduced = await explore(scenario, { strategy: "reduced" });
    assert.equal(reduced.verdict, "passed");
    printRow([name, `${all.reason === "out_of_runs" ? "over " : ""}${formatNumber(all.runs)}`, reduced.runs]);
    if (all.runs < MIN_SAVING * reduced.runs) misses.push(`${name}: reduced takes ${reduced.runs} runs`);
  }
  return misses;
}
