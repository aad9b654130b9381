// The view of parked effects: those that are blocked or have failed, and wait for a person to retry or cancel them.
import { pluralize } from "@noclobber/text";
import { useMutation } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { ParkedEffect } from "./api.js";
import { escapeInvisible } from "./format.js";
import { Loaded, Notice, Problems } from "./notice.js";
import { queryClient, ScopeContext, useLiveQuery } from "./queries.js";
import { call } from "./server.js";
import { OpLink, Text } from "./text.js";

/** Parking an effect makes no commit, so the revision does not show it. The list is polled while it is open. */
const POLL_INTERVAL_MS = 2000;

type Decision = "retry" | "cancel";

const OUTCOMES: Readonly<Record<Decision, string>> = {
  retry: "is pending again. It is delivered as soon as a dispatcher with its handler runs.",
  cancel: "is cancelled, and will not be delivered.",
};

function EffectCard(props: { effect: ParkedEffect; isBusy: boolean; decide(decision: Decision): void }): VNode {
  const { id, op, name, state, attempts, reason, input } = props.effect;
  const [isConfirming, setConfirming] = useState(false);
  return (
    <section class="panel effect" aria-label={`Effect ${id}`}>
      <h3>
        <Text>{name}</Text> <span class={`state ${state}`}>{state}</span>
      </h3>
      <p class="muted">
        The commit <OpLink op={op} /> asked for it, and it was tried {pluralize(attempts, "time")}.
      </p>
      {reason !== null && (
        <p>
          <Text>{reason}</Text>
        </p>
      )}
      <pre class="value">{escapeInvisible(input, true)}</pre>
      <p class="actions">
        <button type="button" disabled={props.isBusy || isConfirming} onClick={() => props.decide("retry")}>
          Retry
        </button>
        <button type="button" onClick={() => setConfirming(!isConfirming)}>
          {isConfirming ? "Keep it" : "Cancel it…"}
        </button>
        {isConfirming && (
          <button type="button" class="danger" disabled={props.isBusy} onClick={() => props.decide("cancel")}>
            Cancel it for good
          </button>
        )}
      </p>
    </section>
  );
}

export function EffectsView(): VNode {
  const { scope } = useContext(ScopeContext);
  const live = useLiveQuery("effects", {}, { intervalMs: POLL_INTERVAL_MS, followsCommits: false });
  const resolution = useMutation({
    mutationFn: ({ effect: { id, state, attempts }, decision }: { effect: ParkedEffect; decision: Decision }) =>
      call("resolve_effect", { id, state, attempts, decision, scope }),
    onSettled: () => queryClient.invalidateQueries({ queryKey: ["effects"] }),
  });
  return (
    <>
      <div class="toolbar">
        <h2>Parked effects</h2>
        <span class="muted">An effect is parked when its handler keeps failing, or a tool that it pinned changes.</span>
      </div>
      {resolution.error && <Problems messages={[resolution.error.message]} />}
      {resolution.isSuccess && (
        <Notice>
          <span role="status">
            The effect <Text>{resolution.variables.effect.name}</Text> {OUTCOMES[resolution.variables.decision]}
          </span>
        </Notice>
      )}
      <Loaded from={live}>
        {({ effects, has_more }) => (
          <>
            {effects.length === 0 && <p class="panel empty">No effect is parked.</p>}
            {effects.map((effect) => (
              <EffectCard
                key={effect.id}
                effect={effect}
                isBusy={resolution.isPending}
                decide={(decision) => resolution.mutate({ effect, decision })}
              />
            ))}
            {has_more && <p class="empty">More effects are parked. They appear as these are settled.</p>}
          </>
        )}
      </Loaded>
    </>
  );
}
