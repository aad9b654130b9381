// The dialog that shows what an undo or a restore would do, and then does it.
import { hasCode } from "@noclobber/errors";
import { pluralize } from "@noclobber/text";
import { useMutation, useQuery } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import type { Preview, Reversal } from "./api.js";
import { Consequences } from "./consequences.js";
import { formatFullTime, HOUR_MS, MINUTE_MS } from "./format.js";
import { Loaded, Notice, Problems } from "./notice.js";
import { queryClient, ScopeContext } from "./queries.js";
import { currentHashWith, hashForView, navigate, type Route } from "./route.js";
import { call } from "./server.js";
import { Agent, Text } from "./text.js";

/** The changes to a route that close the dialog. */
const NO_PREVIEW: Partial<Route> = { undo_agent: "", undo_since: "", undo_op: "", readers: "", restore: "" };
const PERIODS_MS: Readonly<Record<string, number>> = {
  "10 minutes": 10 * MINUTE_MS,
  hour: HOUR_MS,
  "24 hours": 24 * HOUR_MS,
};

/** The undo or the restore whose preview the route has open, if there is one. */
export function parseReversal({ undo_agent, undo_since, undo_op, readers, restore, key }: Route): Reversal | undefined {
  const since = undo_since === undefined ? undefined : Number(undo_since);
  const keeps_readers = readers === "keep";
  if (undo_agent !== undefined) return { kind: "agent", agent: undo_agent, since, keeps_readers };
  if (undo_op !== undefined) return { kind: "op", op: undo_op, keeps_readers };
  if (restore !== undefined && key !== undefined) return { kind: "version", key, version: Number(restore) };
  return undefined;
}

function Title({ reversal }: { reversal: Reversal }): VNode {
  if (reversal.kind === "op") return <Text>{`Undo ${reversal.op}`}</Text>;
  if (reversal.kind === "version") return <Text>{`Restore version ${reversal.version} of ${reversal.key}`}</Text>;
  return (
    <>
      Undo the commits of <Agent name={reversal.agent} />
    </>
  );
}

/** The choice becomes a fixed time, so that the commits which it covers do not change while the person reads. */
function PeriodMenu({ since }: { since: number | undefined }): VNode {
  const choose = (name: string): void => {
    const period = PERIODS_MS[name];
    navigate(currentHashWith({ undo_since: period === undefined ? "" : String(Date.now() - period) }), "replace");
  };
  return (
    <label>
      Which
      <select value={since === undefined ? "all" : "fixed"} onChange={(event) => choose(event.currentTarget.value)}>
        <option value="all">all of them</option>
        {since !== undefined && <option value="fixed">those since {formatFullTime(since)}</option>}
        {Object.keys(PERIODS_MS).map((name) => (
          <option key={name} value={name}>
            those of the last {name}
          </option>
        ))}
      </select>
    </label>
  );
}

function buttonLabel(reversal: Reversal, preview: Preview | undefined): string {
  if (reversal.kind === "version") return "Restore";
  const readers = reversal.keeps_readers ? [] : (preview?.readers ?? []);
  const commits = readers.reduce((sum, work) => sum + work.count, 0);
  return commits === 0 ? "Undo" : `Undo, with ${pluralize(commits, "more commit")}`;
}

function Failure({ error }: { error: Error }): VNode {
  if (hasCode(error, "stale_preview"))
    return <Notice tone="warning">{error.message} This is a new preview: read it again.</Notice>;
  const caveat = "It is not known whether this was done. The timeline will show it.";
  return <Problems messages={[hasCode(error, "no_answer") ? `${error.message} ${caveat}` : error.message]} />;
}

export function PreviewDialog({ reversal }: { reversal: Reversal }): VNode {
  const { scope } = useContext(ScopeContext);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // It never refreshes by itself: the person must not confirm what appeared a moment before their click.
  const preview = useQuery({
    queryKey: ["preview", scope, reversal],
    queryFn: ({ signal }) => call("preview", { reversal, scope }, signal),
    staleTime: Infinity,
  });
  const applying = useMutation({
    mutationFn: (fingerprint: string) => call("apply", { reversal, fingerprint, scope }),
    onError: (error) => (hasCode(error, "stale_preview") ? preview.refetch() : undefined),
    onSuccess: ({ op }) => {
      const isUndo = reversal.kind !== "version" && op !== null;
      navigate(
        isUndo ? hashForView({ view: "timeline", event: op }) : currentHashWith({ ...NO_PREVIEW, before: "" }),
        "replace",
      );
      void queryClient.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== "preview" });
    },
  });
  const shown = preview.error === null ? preview.data : undefined;
  const keepsReaders = reversal.kind !== "version" && reversal.keeps_readers;
  return (
    <dialog
      ref={dialog}
      aria-labelledby="preview-title"
      // It stays open until the outcome is known, so that a failure is seen.
      onCancel={(event) => {
        if (applying.isPending) event.preventDefault();
      }}
      onClose={() => navigate(currentHashWith(NO_PREVIEW), "replace")}
    >
      <header>
        <h2 id="preview-title">
          <Title reversal={reversal} />
        </h2>
        {reversal.kind === "agent" && <PeriodMenu since={reversal.since} />}
        {reversal.kind !== "version" && (
          <label>
            <input
              type="checkbox"
              checked={keepsReaders}
              onChange={(event) =>
                navigate(currentHashWith({ readers: event.currentTarget.checked ? "keep" : "" }), "replace")
              }
            />
            Keep the work that read what is undone
          </label>
        )}
        {applying.error && <Failure error={applying.error} />}
      </header>
      <div class="consequences">
        <Loaded from={{ answer: shown, error: preview.error }}>
          {(answer) => <Consequences preview={answer} keepsReaders={keepsReaders} />}
        </Loaded>
      </div>
      <footer class="actions">
        <span class="muted">This is a new commit, which you can undo in turn.</span>
        <button
          type="button"
          class="pushed-right"
          disabled={applying.isPending}
          autofocus
          onClick={() => dialog.current?.close()}
        >
          Close
        </button>
        <button
          type="button"
          class="danger"
          disabled={shown === undefined || applying.isPending}
          // The second click of a double click could otherwise confirm the new preview that the first one brought.
          onClick={({ detail: clicks }) => {
            if (shown && clicks <= 1) applying.mutate(shown.fingerprint);
          }}
        >
          {applying.isPending ? "Working…" : buttonLabel(reversal, shown)}
        </button>
      </footer>
    </dialog>
  );
}
