import type { Memory } from "@noclobber/memory";
import { memoryTools, sessionTool } from "@noclobber/tools/ai-sdk";
import { generateText, type LanguageModel, stepCountIs, tool } from "ai";
import { z } from "zod";

export async function ask(memory: Memory, model: LanguageModel, prompt: string): Promise<string> {
  const session = memory.session({ agent: "planner" }); // Use one session for each conversation.

  const addStep = tool({
    description: "Add a step to the team's plan",
    inputSchema: z.object({ step: z.string() }),
    execute: ({ step }) => session.update<string[]>("plan", (plan = []) => [...plan, step]),
  });

  const { text } = await generateText({
    model,
    tools: { ...memoryTools(session), add_step: sessionTool(session, addStep, { maxAttempts: 20 }) },
    stopWhen: stepCountIs(20),
    prompt,
  });
  return text;
}
