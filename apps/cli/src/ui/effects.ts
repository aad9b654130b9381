// The effects that wait for a person's decision.
import { NoclobberError } from "@noclobber/errors";
import type { Effect, Memory } from "@noclobber/memory";
import { quote, truncate } from "@noclobber/text";
import type { AnswerOf, ParkedEffect, RequestOf } from "@noclobber-apps/console/api";

/** The most effects that are listed in each state. The oldest come first, since they block the later ones in their lanes. */
const MAX_LISTED = 100;
const MAX_TEXT_CHARS = 4000;

function toParkedEffect({ id, op, name, attempts, reason, input }: Effect, state: ParkedEffect["state"]): ParkedEffect {
  return {
    id,
    op,
    name,
    state,
    attempts,
    reason: reason && truncate(reason, MAX_TEXT_CHARS),
    input: truncate(JSON.stringify(input, null, 2), MAX_TEXT_CHARS),
  };
}

export async function listParkedEffects(memory: Memory): Promise<AnswerOf<"effects">> {
  const effects: ParkedEffect[] = [];
  let hasMore = false;
  for (const state of ["blocked", "failed"] as const) {
    const found = await memory.effects({ state, limit: MAX_LISTED + 1 });
    hasMore ||= found.length > MAX_LISTED;
    effects.push(...found.slice(0, MAX_LISTED).map((effect) => toParkedEffect(effect, state)));
  }
  effects.sort((left, right) => left.id.localeCompare(right.id, "en", { numeric: true }));
  return { effects, has_more: hasMore };
}

/** Retries or cancels an effect, unless it has moved on from the state in which the person saw it. */
export async function resolveEffect(memory: Memory, request: RequestOf<"resolve_effect">): Promise<object> {
  // The memory lists effects after an id, and has no call to fetch one. An id is an op and an ordinal, such as op12.3.
  const previousId = request.id.replace(/\d+$/, (ordinal) => String(Number(ordinal) - 1));
  const [effect] = await memory.effects({ after: previousId, limit: 1 });
  if (effect?.id !== request.id)
    throw new NoclobberError("not_found", `There is no effect ${quote(request.id)} any more.`);
  if (effect.state !== request.state || effect.attempts !== request.attempts)
    throw new NoclobberError(
      "stale_preview",
      `Nothing was done: the effect ${effect.id} has changed since it was shown, and is ${effect.state} now.`,
    );
  await memory.resolveEffect(request.id, request.decision);
  return {};
}
