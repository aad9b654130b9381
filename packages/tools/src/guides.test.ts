// Runs the agent of each guide, on a scripted model.
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { ROOT, runExamples } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { agentsModel, aiModel } from "./testing/loops.js";
import { open } from "./testing/stores.js";

const guide = (name) => import(join(ROOT, `apps/docs/examples/${name}.mts`));

test.for([
  ["ai-sdk", aiModel],
  ["openai-agents", agentsModel],
])("two agents of the guide %s share a plan", async ([name, modelOf]) => {
  const { ask } = await guide(name);
  const memory = await open();
  const agent = (steps) => {
    const turns = [
      steps.map((step) => ["add_step", { step }]),
      [["memory_commit", { changes: [{ key: "done", op: "increment" }] }]],
    ];
    return ask(
      memory,
      modelOf(() => turns.shift() ?? []),
      "Plan the release.",
    );
  };
  expect(await Promise.all([agent(["a", "b"]), agent(["c", "d"])])).toEqual(["Done.", "Done."]);
  expect([(await memory.get("plan")).sort(), await memory.get("done")]).toEqual([["a", "b", "c", "d"], 2]);
});

test("the agent of the guide anthropic is told of a conflict, and goes on", async () => {
  const { ask } = await guide("anthropic");
  const path = "/memories/plan.md";
  const memory = await open({ [path]: "Bob's plan" });
  const commands = [
    { command: "create", path, file_text: "Ann's plan" },
    { command: "insert", path, insert_line: 1, insert_text: "Ann's plan" },
  ];
  const requests = [];
  const fetch = async (_, { body }) => {
    requests.push(JSON.parse(body));
    const input = commands.shift();
    const block = input
      ? { type: "tool_use", id: `call${requests.length}`, name: "memory", input }
      : { type: "text", text: "Done." };
    const usage = { input_tokens: 1, output_tokens: 1 };
    return Response.json({
      id: "message",
      type: "message",
      role: "assistant",
      content: [block],
      stop_reason: input ? "tool_use" : "end_turn",
      usage,
    });
  };
  const client = new Anthropic({ apiKey: "made-up", baseURL: "http://localhost", fetch });
  expect(await ask(memory, client, "model", "Plan the release.")).toBe("Done.");
  expect(requests[0].tools).toEqual([{ type: "memory_20250818", name: "memory" }]);
  expect(requests[1].messages.at(-1).content).toMatchObject([
    { is_error: true, content: expect.stringContaining("Bob's plan") },
  ]);
  expect(await memory.get(path)).toBe("Bob's plan\nAnn's plan");
});

test("the README's example prints what it says", () => {
  const examples = runExamples("packages/tools/README.md");
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
});
