// The calls that the page makes: what each request must hold, and what answers it.
import { NoclobberError } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import type { AnswerOf, CallName, RequestOf } from "@noclobber-apps/console/api";
import { z } from "zod";
import { changeAt, detailsOf } from "./details.js";
import { parkedEffects, resolveEffect } from "./effects.js";
import { hotSpotsOf } from "./hot-spots.js";
import { keyDetails, listKeys, searchKeys } from "./keys.js";
import { apply, preview } from "./reversals.js";
import { memoryOf, readable, type Sources } from "./sources.js";
import { statusOf } from "./status.js";
import { timelineOf } from "./timeline.js";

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
  status: { request: z.object({}), answer: statusOf },
  scopes: {
    request: z.object({}),
    answer: async (sources) => ({ scopes: (await (await sources.memory.open())?.scopes()) ?? [] }),
  },
  timeline: {
    request: z.object({ from: text, agent: text, only_clashes: z.boolean() }).partial(),
    answer: async (sources, scope, request) => timelineOf(await readable(sources, scope), request),
  },
  event: { request: z.object({ id: text, whole: z.boolean().optional() }), answer: detailsOf },
  change: {
    request: z.object({ key: text, version: positive }),
    answer: async (sources, scope, request) => changeAt(await memoryOf(sources, scope), request),
  },
  hot_spots: {
    request: z.object({ period_ms: positive.optional() }),
    answer: async (sources, scope, request) => hotSpotsOf(await readable(sources, scope), request),
  },
  keys: {
    request: z.object({ prefix: text, after: text }).partial(),
    answer: async (sources, scope, request) => listKeys(await memoryOf(sources, scope), request),
  },
  search: {
    request: z.object({ query: text, mode: z.enum(["substring", "text"]), prefix: text.optional() }),
    answer: async (sources, scope, request) => searchKeys(await memoryOf(sources, scope), request),
  },
  key: {
    request: z.object({ key: text, before: positive.optional(), whole: z.boolean().optional() }),
    answer: async (sources, scope, request) => keyDetails(await memoryOf(sources, scope), request),
  },
  preview: {
    request: z.object({ reversal }),
    answer: async (sources, scope, request) => preview(await memoryOf(sources, scope), request.reversal),
  },
  apply: {
    request: z.object({ reversal, fingerprint: text }),
    answer: async (sources, scope, request) => apply(await memoryOf(sources, scope), request),
  },
  effects: {
    request: z.object({}),
    answer: async (sources, scope) => parkedEffects(await memoryOf(sources, scope)),
  },
  resolve_effect: {
    request: z.object({
      id: text.regex(/^op[1-9]\d{0,14}\.[1-9]\d{0,14}$/),
      state: z.enum(["blocked", "failed"]),
      attempts: z.int(),
      decision: z.enum(["retry", "cancel"]),
    }),
    answer: async (sources, scope, request) => resolveEffect(await memoryOf(sources, scope), request),
  },
};

function parsed<Request>(schema: z.ZodType<Request>, request: unknown): Request {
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
  return call.answer(sources, parsed(scoped, request).scope, parsed(call.request, request));
}

export function answer(sources: Sources, name: string, request: unknown): Promise<object> {
  if (!isCallName(name)) throw new NoclobberError("not_found", `There is no call named ${quote(name)}.`);
  return answerCall(sources, name, request);
}
