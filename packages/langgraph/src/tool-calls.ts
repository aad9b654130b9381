// Runs code around each LangChain tool call that a node makes, however it makes it.
//
// LangChain's callbacks report a call, but cannot run it in an async context or with another store. So this wraps
// `StructuredTool.prototype.call`, which every tool goes through. Outside `aroundToolCalls`, that changes nothing.
import { AsyncLocalStorage } from "node:async_hooks";
import { createRequire } from "node:module";
import { StructuredTool } from "@langchain/core/tools";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";

type Config = LangGraphRunnableConfig;

interface ToolPrototype {
  call(input: unknown, config?: unknown, ...rest: unknown[]): Promise<unknown>;
}

/** Runs around one tool call. It must call `proceed`, and may give the tool another config. */
export type AroundToolCall = (config: Config, proceed: (config: Config) => Promise<unknown>) => Promise<unknown>;

const activeHook = new AsyncLocalStorage<AroundToolCall>();
const patchedPrototypes = new WeakSet<object>();
/** The path of LangChain's CommonJS module of tools: undefined until it is looked up, and null if there is none. */
let commonJsPath: string | null | undefined;

function patchPrototype(prototype: ToolPrototype | undefined): void {
  if (prototype === undefined || patchedPrototypes.has(prototype)) return;
  patchedPrototypes.add(prototype);
  const { call } = prototype;
  prototype.call = function (input, config, ...rest) {
    const around = activeHook.getStore();
    if (around === undefined) return call.call(this, input, config, ...rest);
    // An old form of `call` takes bare callbacks.
    const isCallbacks = Array.isArray(config) || "handlers" in Object(config);
    const given = (isCallbacks ? { callbacks: config } : (config ?? {})) as Config;
    return around(given, (callConfig) => call.call(this, input, callConfig, ...rest));
  };
}

/** A program that loads LangChain with `require` has a second copy of the class. */
function commonJsPrototype(): ToolPrototype | undefined {
  if (commonJsPath === null) return undefined;
  try {
    const require = createRequire(import.meta.url);
    commonJsPath ??= require.resolve("@langchain/core/tools");
    return require.cache[commonJsPath]?.exports.StructuredTool?.prototype;
  } catch {
    // In a bundle there is nothing to resolve.
    commonJsPath = null;
    return undefined;
  }
}

/** Applies `around` to every tool call that `run` makes until it ends, inside whatever applies to them already. */
export async function aroundToolCalls<Result>(around: AroundToolCall, run: () => Result): Promise<Awaited<Result>> {
  patchPrototype(StructuredTool.prototype);
  patchPrototype(commonJsPrototype());
  const outer: AroundToolCall = activeHook.getStore() ?? ((config, proceed) => proceed(config));
  let hasEnded = false;
  const combined: AroundToolCall = (config, proceed) =>
    outer(config, (callConfig) => (hasEnded ? proceed(callConfig) : around(callConfig, proceed)));
  try {
    return await activeHook.run(combined, run);
  } finally {
    hasEnded = true;
  }
}
