// The calls that the page makes: what each request must hold, and what answers it.
import { NoclobberError } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import type { AnswerOf, CallName, RequestOf } from "@noclobber-apps/console/api";
import { z } from "zod";
import { readEventDetails, readWholeChange } from "./details.js";
import { listParkedEffects, resolveEffect } from "./effects.js";
import { findHotSpots } from "./hot-spots.js";
import { listKeys, readKeyDetails, searchKeys } from "./keys.js";
import { applyReversal, previewReversal } from "./reversals.js";
import { readSources, requireMemory, type Sources } from "./sources.js";
import { readStatus } from "./status.js";
import { readTimeline } from "./timeline.js";

const text = z.string();
const positive = z.int().positive();
const reversal = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("agent"), agent: text, since: positive.optional(), keeps_readers: z.boolean() }),
  z.object({ kind: z.literal("op"), op: text, keeps_readers: z.boolean() }),
  z.object({ kind: z.literal("version"), key: text, version: positive }),
]);
const scoped = z.object({ scope: text.optional() });

interface Call<Name extends CallName> {
  readonly request: z.ZodType<RequestOf<Name>>;
  answer(sources: Sources, scope: string | undefined, request: RequestOf<Name>): Promise<AnswerOf<Name>>;
}

const CALLS: { readonly [Name in CallName]: Call<Name> } = {
  status: { request: z.object({}), answer: readStatus },
  scopes: {
    request: z.object({}),
    answer: async (sources) => {
      const memory = await sources.memory.open();
      return { scopes: memory === null ? [] : await memory.scopes() };
    },
  },
  timeline: {
    request: z.object({ from: text, agent: text, only_clashes: z.boolean() }).partial(),
    answer: async (sources, scope, request) => readTimeline(await readSources(sources, scope), request),
  },
  event: { request: z.object({ id: text, whole: z.boolean().optional() }), answer: readEventDetails },
  change: {
    request: z.object({ key: text, version: positive }),
    answer: async (sources, scope, request) => readWholeChange(await requireMemory(sources, scope), request),
  },
  hot_spots: {
    request: z.object({ period_ms: positive.optional() }),
    answer: async (sources, scope, request) => findHotSpots(await readSources(sources, scope), request),
  },
  keys: {
    request: z.object({ prefix: text, after: text }).partial(),
    answer: async (sources, scope, request) => listKeys(await requireMemory(sources, scope), request),
  },
  search: {
    request: z.object({ query: text, mode: z.enum(["substring", "text"]), prefix: text.optional() }),
    answer: async (sources, scope, request) => searchKeys(await requireMemory(sources, scope), request),
  },
  key: {
    request: z.object({ key: text, before: positive.optional(), whole: z.boolean().optional() }),
    answer: async (sources, scope, request) => readKeyDetails(await requireMemory(sources, scope), request),
  },
  preview: {
    request: z.object({ reversal }),
    answer: async (sources, scope, request) => previewReversal(await requireMemory(sources, scope), request.reversal),
  },
  apply: {
    request: z.object({ reversal, fingerprint: text }),
    answer: async (sources, scope, request) => applyReversal(await requireMemory(sources, scope), request),
  },
  effects: {
    request: z.object({}),
    answer: async (sources, scope) => listParkedEffects(await requireMemory(sources, scope)),
  },
  resolve_effect: {
    request: z.object({
      id: text.regex(/^op[1-9]\d{0,14}\.[1-9]\d{0,14}$/),
      state: z.enum(["blocked", "failed"]),
      attempts: z.int(),
      decision: z.enum(["retry", "cancel"]),
    }),
    answer: async (sources, scope, request) => resolveEffect(await requireMemory(sources, scope), request),
  },
};

function parseRequest<Request>(schema: z.ZodType<Request>, request: unknown): Request {
  const result = schema.safeParse(request);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${path.join(".") || "the request"}: ${message}`);
  throw new NoclobberError("invalid_option", `The address or the request is not valid (${problems.join("; ")}).`);
}

function isCallName(name: string): name is CallName {
  return Object.hasOwn(CALLS, name);
}

function answerCall<Name extends CallName>(sources: Sources, name: Name, request: unknown): Promise<AnswerOf<Name>> {
  const call: Call<Name> = CALLS[name];
  return call.answer(sources, parseRequest(scoped, request).scope, parseRequest(call.request, request));
}

export function handleCall(sources: Sources, name: string, request: unknown): Promise<object> {
  if (!isCallName(name)) throw new NoclobberError("not_found", `There is no call named ${quote(name)}.`);
  return answerCall(sources, name, request);
}
