// The state is in the address's fragment, which a browser sends to no server.
import type { Level } from "@noclobber/anomaly";
import { LEVELS } from "@noclobber/anomaly/internal";

export interface Shared {
  /** Null if it is too large for a link. */
  trace: string | null;
  abort: Level;
  approval: Level;
}

export function readLink(): Shared {
  const fields = new URLSearchParams(location.hash.slice(1));
  const level = (name: string, usual: Level): Level => LEVELS.find((one) => one === fields.get(name)) ?? usual;
  return { trace: fields.get("trace"), abort: level("abort", "l0"), approval: level("approval", "l1") };
}

export function writeLink({ trace, abort, approval }: Shared): void {
  history.replaceState(
    history.state,
    "",
    `#${new URLSearchParams({ abort, approval, ...(trace !== null && { trace }) })}`,
  );
}
