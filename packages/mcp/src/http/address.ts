// The address that the server listens on, and who may reach it there.
import { BlockList, isIPv6 } from "node:net";
import { NoclobberError } from "@noclobber/errors";
import type { Memory } from "@noclobber/memory";
import { requiresToken, storeOf } from "@noclobber/memory/internal";

export const DEFAULT_ADDRESS = "127.0.0.1";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

/** An address as it is written in a URL. */
export function toUrlHostname(address: string): string {
  return isIPv6(address) ? `[${address}]` : address;
}

/** Throws if other machines could reach the address, and the store would let them in with no token. */
export async function checkAddress(wholeStore: Memory, address: string): Promise<void> {
  if (isLoopback(address) || (await requiresToken(wholeStore))) return;
  throw new NoclobberError(
    "token_required",
    `Other machines can reach ${address}, and ${storeOf(wholeStore).driver.location} has no token to keep strangers out. Run noclobber token create --agent NAME on that store first, or leave out --host.`,
  );
}
