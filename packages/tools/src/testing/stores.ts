import { openMemory } from "@noclobber/memory";
import { newStoreName, toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { onTestFinished } from "vitest";

/** Opens a store with these keys until the test ends. `reopen` gives another connection to it. */
export async function open(entries = {}, name = newStoreName()) {
  const memory = await openMemory(toMemoryTarget(name));
  onTestFinished(() => memory.close());
  for (const [key, value] of Object.entries(entries)) await memory.put(key, value);
  return Object.assign(memory, { name, reopen: () => open({}, name) });
}
