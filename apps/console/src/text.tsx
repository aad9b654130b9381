// Text that an agent wrote. It is isolated from the direction of the text around it, and nothing in it is invisible.
import type { VNode } from "preact";
import type { AgentName } from "./api.js";
import { agentLabel, escapeInvisible } from "./format.js";
import { hashForView } from "./route.js";

export function Text({ children }: { children: string }): VNode {
  return <bdi dir="ltr">{escapeInvisible(children)}</bdi>;
}

export function Agent({ name }: { name: AgentName }): VNode {
  return (
    <bdi dir="ltr" class={name === null ? "agent unnamed" : "agent"}>
      {agentLabel(name)}
    </bdi>
  );
}

/** An agent's name, as a link to its own timeline. */
export function AgentLink({ name }: { name: AgentName }): VNode {
  if (name === null) return <Agent name={name} />;
  return (
    <a href={hashForView({ view: "timeline", agent: name })}>
      <Agent name={name} />
    </a>
  );
}

export function KeyLink({ name }: { name: string }): VNode {
  return (
    <a class="key" href={hashForView({ view: "keys", key: name })}>
      <Text>{name}</Text>
    </a>
  );
}

export function OpLink({ op }: { op: string }): VNode {
  return <a href={hashForView({ view: "timeline", event: op })}>{op}</a>;
}
