import type { Memory } from "@noclobber/memory";
import { memoryTools, sessionTool } from "@noclobber/tools/openai-agents";
import { Agent, type Model, run } from "@openai/agents-core";
import { z } from "zod";

export async function ask(memory: Memory, model: Model | string, prompt: string): Promise<string | undefined> {
  const session = memory.session({ agent: "planner" }); // Use one session for each conversation.

  const addStep = sessionTool(
    session,
    {
      name: "add_step",
      description: "Add a step to the team's plan",
      parameters: z.object({ step: z.string() }),
      execute: ({ step }) => session.update<string[]>("plan", (plan = []) => [...plan, step]),
    },
    { maxAttempts: 20 },
  );

  const agent = new Agent({ name: "planner", model, tools: [...memoryTools(session), addStep] });
  return (await run(agent, prompt)).finalOutput;
}
