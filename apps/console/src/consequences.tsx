// What a previewed undo or restore would do: whose work goes, what happens to effects, and how each key changes.
import { pluralize } from "@noclobber/text";
import type { VNode } from "preact";
import type { AgentName, Preview, Tally } from "./api.js";
import { ChangeCard } from "./difference.js";
import { Notice } from "./notice.js";
import { Agent, Text } from "./text.js";

function CommitsByAgent({ title, commits }: { title: string; commits: Tally<AgentName> }): VNode | null {
  if (commits.length === 0) return null;
  return (
    <>
      <strong>{title}</strong>
      <ul aria-label={title}>
        {commits.map((work) => (
          <li key={work.name}>
            {pluralize(work.count, "commit")} by <Agent name={work.name} />
          </li>
        ))}
      </ul>
    </>
  );
}

function EffectsNotice({ title, effects }: { title: string; effects: Tally<string> }): VNode | null {
  if (effects.length === 0) return null;
  return (
    <Notice tone="warning">
      <strong>{title}</strong>
      <ul>
        {effects.map((effect) => (
          <li key={effect.name}>
            <Text>{effect.name}</Text>, {pluralize(effect.count, "time")}
          </li>
        ))}
      </ul>
    </Notice>
  );
}

export function Consequences({ preview, keepsReaders }: { preview: Preview; keepsReaders: boolean }): VNode {
  const { undone, revived, readers, changes, change_count, caveats } = preview;
  const readersTitle = keepsReaders ? "This work stays, though" : "This work goes too, because";
  return (
    <>
      <CommitsByAgent title="This work is undone" commits={undone} />
      <CommitsByAgent title="This work comes back" commits={revived} />
      {readers.length > 0 && (
        <Notice tone="warning">
          <CommitsByAgent title={`${readersTitle} it read what changes`} commits={readers} />
        </Notice>
      )}
      <EffectsNotice title="These effects are cancelled, for good" effects={preview.cancelled_effects} />
      <EffectsNotice title="These effects were begun, and cannot be called back" effects={preview.sent_effects} />
      {caveats.map((caveat) => (
        <Notice key={caveat} tone="warning">
          {caveat}
        </Notice>
      ))}
      {change_count > changes.length && (
        <Notice tone="warning">
          It changes {pluralize(change_count, "key")}. Only the first {changes.length} are shown.
        </Notice>
      )}
      {changes.map((change) => (
        <ChangeCard key={`${change.is_tool} ${change.key}`} change={change} />
      ))}
      {change_count === 0 && <p class="muted">No key changes.</p>}
    </>
  );
}
