// Locks both sides for a pass, without ever waiting long for one while it holds the other.
import { failedWith } from "@noclobber/errors";
import type { SideName } from "./plan/trees.js";
import { sleepWithJitter } from "./retry.js";
import type { BeginOptions, Side } from "./side.js";

/**
 * Two passes on one local folder are a mistake, which is reported soon. Another client's pass on a remote is worth
 * waiting for.
 */
const LOCK_WAIT_MS: Record<SideName, number> = { local: 2000, remote: 120_000 };
/**
 * Two folders that sync with each other would deadlock, each holding its own lock. So a pass waits only about this long
 * for the remote, then releases the local lock and starts again.
 */
const REMOTE_TRY_MS = 150;
const BACK_OFF_MS = 50;

/** Returns the function that ends the pass on both sides. */
export async function lockBothSides(
  { local, remote }: Record<SideName, Side>,
  options: Omit<BeginOptions, "lockTimeoutMs">,
): Promise<() => Promise<void>> {
  const deadline = performance.now() + LOCK_WAIT_MS.remote;
  for (;;) {
    const unlockLocal = await local.begin({ ...options, lockTimeoutMs: LOCK_WAIT_MS.local });
    try {
      const unlockRemote = await remote.begin({ ...options, lockTimeoutMs: REMOTE_TRY_MS * (0.5 + Math.random()) });
      return async () => {
        try {
          await unlockRemote();
        } finally {
          await unlockLocal();
        }
      };
    } catch (error) {
      await unlockLocal();
      if (!failedWith(error, "sync_locked") || performance.now() > deadline) throw error;
    }
    await sleepWithJitter(BACK_OFF_MS, options.signal);
  }
}
