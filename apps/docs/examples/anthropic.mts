import type Anthropic from "@anthropic-ai/sdk";
import { betaMemoryTool } from "@anthropic-ai/sdk/helpers/beta/memory";
import type { Memory } from "@noclobber/memory";
import { memoryHandlers } from "@noclobber/tools/anthropic";

export async function ask(memory: Memory, client: Anthropic, model: string, prompt: string): Promise<string> {
  const session = memory.session({ agent: "planner" }); // Use one session for each conversation.

  const answer = await client.beta.messages.toolRunner({
    model,
    max_tokens: 4096,
    tools: [betaMemoryTool(memoryHandlers(session))],
    messages: [{ role: "user", content: prompt }],
  });
  return answer.content.map((block) => (block.type === "text" ? block.text : "")).join("");
}
