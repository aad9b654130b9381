// The effects that wait for a person's decision.
import { NoclobberError } from "@noclobber/errors";
import type { Effect, Memory } from "@noclobber/memory";
import { quote, truncate } from "@noclobber/text";
import type { AnswerOf, ParkedEffect, RequestOf } from "@noclobber-apps/console/api";

/** Of each state. The oldest come first, since those hold their lanes up. */
const MAX_LISTED = 100;
const MAX_TEXT_LENGTH = 4000;

function parkedEffectOf({ id, op, name, attempts, reason, input }: Effect, state: ParkedEffect["state"]): ParkedEffect {
  return {
    id,
    op,
    name,
    state,
    attempts,
    reason: reason && truncate(reason, MAX_TEXT_LENGTH),
    input: truncate(JSON.stringify(input, null, 2), MAX_TEXT_LENGTH),
  };
}

export async function parkedEffects(memory: Memory): Promise<AnswerOf<"effects">> {
  const effects: ParkedEffect[] = [];
  let hasMore = false;
  for (const state of ["blocked", "failed"] as const) {
    const found = await memory.effects({ state, limit: MAX_LISTED + 1 });
    hasMore ||= found.length > MAX_LISTED;
    effects.push(...found.slice(0, MAX_LISTED).map((effect) => parkedEffectOf(effect, state)));
  }
  effects.sort((one, other) => one.id.localeCompare(other.id, "en", { numeric: true }));
  return { effects, has_more: hasMore };
}

/** Retries or cancels an effect, unless it has moved on from the state in which the person saw it. */
export async function resolveEffect(memory: Memory, seen: RequestOf<"resolve_effect">): Promise<object> {
  const previousId = seen.id.replace(/\d+$/, (place) => String(Number(place) - 1));
  const [effect] = await memory.effects({ after: previousId, limit: 1 });
  if (effect?.id !== seen.id) throw new NoclobberError("not_found", `There is no effect ${quote(seen.id)} any more.`);
  if (effect.state !== seen.state || effect.attempts !== seen.attempts)
    throw new NoclobberError(
      "stale_preview",
      `Nothing was done: the effect ${effect.id} has changed since it was shown, and is ${effect.state} now.`,
    );
  await memory.resolveEffect(seen.id, seen.decision);
  return {};
}
