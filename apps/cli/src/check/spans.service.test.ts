// Real frameworks, with scripted models, record their runs through the real OpenTelemetry SDK.

import { readFileSync } from "node:fs";
import { LangChainInstrumentation } from "@arizeai/openinference-instrumentation-langchain";
import * as callbackManager from "@langchain/core/callbacks/manager";
import { awaitAllCallbacks } from "@langchain/core/callbacks/promises";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { tool as langChainTool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { signalled } from "@noclobber-tooling/testing";
import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { generateText, stepCountIs, tool } from "ai-v6";
import { MockLanguageModelV3 } from "ai-v6/test";
import { beforeEach, describe, expect, test } from "vitest";
import { z } from "zod";
import { noclobber, saveFile } from "../testing/cli.js";

const MAPPING = ["--read", "read_file:path", "--write", "write_file:path"];
const exporter = new InMemorySpanExporter();
const provider = new BasicTracerProvider({
  spanProcessors: [new SimpleSpanProcessor(exporter)],
  spanLimits: { attributeValueLengthLimit: 2000 },
});
trace.setGlobalTracerProvider(provider);
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
new LangChainInstrumentation().manuallyInstrument(callbackManager);
beforeEach(() => exporter.reset());

async function exportSpans() {
  await awaitAllCallbacks();
  await provider.forceFlush();
  return saveFile(JsonTraceSerializer.serializeRequest(exporter.getFinishedSpans()), "spans.json");
}

/** A planner and a critic each add their name to a plan. In a race, both read, then the critic writes, then the planner. */
function scenario(isRace) {
  const files = new Map([["plan.md", "draft"]]);
  const plannerRead = signalled();
  const criticWrote = signalled();
  const tools = {
    read_file: { schema: z.object({ path: z.string() }), run: async ({ path }) => files.get(path) },
    write_file: {
      schema: z.object({ path: z.string(), text: z.string() }),
      run: async ({ path, text }) => files.set(path, text) && "saved",
    },
  };
  /** Yields the model's tool calls, and is given their results. */
  async function* script(name) {
    const text = yield { name: "read_file", args: { path: "plan.md" } };
    if (name === "planner") plannerRead.fire();
    if (isRace) await (name === "planner" ? criticWrote : plannerRead);
    // The padding is longer than the SDK's limit on an attribute, so the recorded arguments are cut off.
    yield { name: "write_file", args: { path: "plan.md", text: `${text.trim()} ${name}${" ".repeat(3000)}` } };
    if (name === "critic") criticWrote.fire();
  }
  return { tools, script, plan: () => files.get("plan.md").trim() };
}

async function runAiSdk(isRace, telemetry) {
  const { tools, script, plan } = scenario(isRace);
  const agent = (name) => {
    const calls = script(name);
    const doGenerate = async ({ prompt }) => {
      const { value: call } = await calls.next(prompt.at(-1).content[0].output?.value);
      return {
        content: call
          ? [{ type: "tool-call", toolCallId: call.name, toolName: call.name, input: JSON.stringify(call.args) }]
          : [],
        finishReason: { unified: call ? "tool-calls" : "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    };
    return generateText({
      model: new MockLanguageModelV3({ doGenerate }),
      prompt: "Add your name to the plan.",
      tools: Object.fromEntries(
        Object.entries(tools).map(([toolName, { schema, run }]) => [
          toolName,
          tool({ inputSchema: schema, execute: run }),
        ]),
      ),
      stopWhen: stepCountIs(5),
      experimental_telemetry: { isEnabled: true, functionId: name, ...telemetry },
    });
  };
  if (isRace) await Promise.all([agent("planner"), agent("critic")]);
  else for (const name of ["planner", "critic"]) await agent(name);
  return { plan: plan(), file: await exportSpans() };
}

async function runLangGraph(isRace) {
  const { tools, script, plan } = scenario(isRace);
  const agent = (name) => {
    const calls = script(name);
    class ScriptedModel extends BaseChatModel {
      _llmType() {
        return "scripted";
      }
      bindTools() {
        return this;
      }
      async _generate(messages) {
        const { value: call } = await calls.next(messages.at(-1).content);
        const message = new AIMessage({ content: "", tool_calls: call ? [{ ...call, id: name + call.name }] : [] });
        return { generations: [{ text: "", message }] };
      }
    }
    return createReactAgent({
      name,
      llm: new ScriptedModel({}),
      tools: Object.entries(tools).map(([toolName, { schema, run }]) => langChainTool(run, { name: toolName, schema })),
    });
  };
  await new StateGraph(MessagesAnnotation)
    .addNode("planner", agent("planner"))
    .addNode("critic", agent("critic"))
    .addEdge(START, "planner")
    .addEdge(isRace ? START : "planner", "critic")
    .compile()
    .invoke({ messages: [["user", "Add your name to the plan."]] });
  return { plan: plan(), file: await exportSpans() };
}

describe.for([
  ["the AI SDK", runAiSdk],
  ["LangGraph with OpenInference", runLangGraph],
])("%s", ([, run]) => {
  test("the spans of a run that lost a write say whose it was", async () => {
    const { plan, file } = await run(true);
    expect(plan).toBe("draft planner");
    expect(noclobber(["check", file, ...MAPPING])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/"plan.md" by critic \(\w+\) was lost to planner/),
    });
  });

  test("the same run in turn is safe", async () => {
    const { plan, file } = await run(false);
    expect(plan).toBe("draft planner critic");
    const { status, json } = noclobber(["check", "-", ...MAPPING, "--json"], { input: readFileSync(file) });
    expect([status, json.op_count, json.gate.safe]).toEqual([0, 2, true]);
  });

  test("with no mapping the tools are listed, and the suggested flags find the loss", async () => {
    const { file } = await run(true);
    const { status, stdout, stderr } = noclobber(["check", file]);
    expect([status, stdout]).toEqual([2, expect.stringMatching(/write_file +path/)]);
    const suggested = stderr.match(/try: (.*) \[mapping_needed\]/)[1].split(" ");
    expect(noclobber(["check", file, ...suggested, "--json"]).json.level).toBe("l1");
  });
});

test("spans with no arguments are refused with the setting to change, on the page too", async () => {
  const { file } = await runAiSdk(true, { recordOutputs: false });
  const page = `${file}.html`;
  expect(noclobber(["check", file, ...MAPPING, "--json", "--require", "l0", "--html", page])).toMatchObject({
    status: 2,
    json: { error: { code: "arguments_not_recorded", message: expect.stringContaining("recordOutputs") } },
  });
  expect(readFileSync(page, "utf8")).toMatch(/Nothing was checked.*recordOutputs/s);
});

test("--strict fails on a mapped tool that is never called", async () => {
  const { file } = await runAiSdk(false);
  const check = (...flags) => noclobber(["check", file, ...MAPPING, "--write", "rm:path", ...flags]).status;
  expect([check(), check("--strict")]).toEqual([0, 1]);
});

test("--follow refuses spans, with a mapping or without", async () => {
  const { file } = await runAiSdk(true);
  for (const flags of [MAPPING, []]) {
    expect(noclobber(["check", file, "--follow", ...flags])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("without --follow"),
    });
  }
});
