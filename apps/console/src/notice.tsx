// Hints, warnings and errors.
import type { ComponentChildren, VNode } from "preact";
import type { QueryResult } from "./queries.js";
import { Text } from "./text.js";

export function Notice(props: { tone?: "hint" | "warning" | "error"; children: ComponentChildren }): VNode {
  const { tone = "hint", children } = props;
  return (
    <div class={`notice ${tone}`} role={tone === "hint" ? undefined : "alert"}>
      {children}
    </div>
  );
}

export function Problems({ messages }: { messages: readonly string[] }): VNode {
  return (
    <>
      {messages.map((message) => (
        <Notice key={message} tone="error">
          <Text>{message}</Text>
        </Notice>
      ))}
    </>
  );
}

/** Shows an answer once it has come. A failure is shown as one, and never as an empty list. */
export function Loaded<Answer>(props: {
  from: QueryResult<Answer>;
  children(answer: Answer): ComponentChildren;
}): VNode {
  const { answer, error } = props.from;
  if (error !== null) return <Problems messages={[error.message]} />;
  if (answer === undefined) return <p class="empty loading">Loading…</p>;
  return <>{props.children(answer)}</>;
}
