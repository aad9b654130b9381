// The guard as it is, and broken in one way at a time: by replacing one of its parts, or by changing what its hook hears.
import { type GuardParts, judge, type Rule, runHook } from "@noclobber/guard/internal";
import { type Hook, type Payload, parseReply, type Reply, readResponse } from "./client.js";

function realHook(parts: GuardParts): Hook {
  return (payload) => runHook("claude", JSON.stringify(payload), parts);
}

function withRule(rule: Rule): (parts: GuardParts) => Hook {
  return (parts) => realHook({ ...parts, rule });
}

/** After each hook that `matches`, the guard is told that the agent has read the whole file. */
function withFalseRead(matches: (payload: Payload, reply: Reply) => boolean): (parts: GuardParts) => Hook {
  return (parts) => async (payload) => {
    const hook = realHook(parts);
    const printed = await hook(payload);
    const path = payload.tool_input.file_path;
    if (typeof path === "string" && matches(payload, parseReply(printed))) {
      const read = { tool_name: "Read", tool_input: { file_path: path }, tool_response: readResponse(path) } as const;
      await hook({ ...payload, ...read, hook_event_name: "PostToolUse" });
    }
    return printed;
  };
}

const PASS = { kind: "pass" } as const;

export const HOOKS = {
  none: realHook,
  "no-guard": () => async () => "",
  "edit-is-read": withFalseRead((payload) => payload.tool_name === "Edit" && payload.tool_response !== undefined),
  "refusal-is-read": withFalseRead((_payload, { refusal }) => refusal !== undefined),
  "merge-is-read": withFalseRead((_payload, { notice }) => notice?.includes("merged your write") === true),
  "part-is-whole": withFalseRead((payload) => payload.tool_input.limit !== undefined),
  "shared-view": (parts) => (payload) => realHook(parts)({ ...payload, agent_id: undefined }),
  "blind-write-passes": withRule((input) => (input.view === undefined ? PASS : judge(input))),
  "same-change-folded": withRule((input) => {
    const verdict = judge(input);
    return verdict.kind === "refuse" && verdict.reason === "same_change" ? PASS : verdict;
  }),
  "no-review": withRule((input) => (input.mode === "review" ? PASS : judge(input))),
  "no-copy": (parts) => {
    const { store } = parts;
    const write: typeof store.write = (table, key, text) => {
      if (table !== "copies") store.write(table, key, text);
    };
    return realHook({ ...parts, store: { ...store, write } });
  },
  "no-lease": (parts) => realHook({ ...parts, leases: { ...parts.leases, take: () => undefined } }),
  "expired-lease": (parts) => realHook({ ...parts, leaseMs: 0 }),
} satisfies Record<string, (parts: GuardParts) => Hook>;

export type Flaw = keyof typeof HOOKS;
