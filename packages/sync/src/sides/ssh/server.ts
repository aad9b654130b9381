// The server: the program at the other end of an ssh remote. It serves one folder on its standard input and output,
// until the input ends.
import type { Readable, Writable } from "node:stream";
import { NoclobberError } from "../../errors.js";
import { METADATA_FOLDER } from "../../side.js";
import { Channel, type Handler, type Payload } from "./channel.js";
import { HEARTBEAT_MS } from "./connection.js";
import { GREETING } from "./frames.js";
import { ServedFolder } from "./served-folder.js";

/** A laptop that is shut in mid-pass does not close the connection. After this much silence, its lock is released. */
const IDLE_TIMEOUT_MS = 6 * HEARTBEAT_MS;
/** Changes are reported in batches, and a batch with more names than this just says that something changed. */
const BATCH_MS = 10;
const MAX_NAMES_PER_BATCH = 100;

export async function serveFolder(input: Readable, output: Writable): Promise<void> {
  let folder: ServedFolder | undefined;
  const running = new Set<Promise<unknown>>();
  const changedNames = new Set<string>();

  function onChange(name: string): void {
    if (name === METADATA_FOLDER) return;
    if (changedNames.size === 0) setTimeout(reportChanges, BATCH_MS);
    changedNames.add(changedNames.size < MAX_NAMES_PER_BATCH ? name : "");
  }

  function reportChanges(): void {
    channel.call("changed", { value: [...changedNames] }).catch(() => {});
    changedNames.clear();
  }

  const dispatch: Handler = async (method, { value, bytes }): Promise<Payload> => {
    const args: unknown[] = Array.isArray(value) ? value : [];
    if (method === "heartbeat") return {};
    if (method === "open") {
      folder ??= new ServedFolder(String(args[0]), onChange);
      return { value: await folder.system() };
    }
    if (folder === undefined || !Object.hasOwn(ServedFolder.prototype, method))
      throw new NoclobberError(
        "remote_error",
        `The call ${method} is not known here. Install the same release on both machines.`,
      );
    const result = Reflect.apply(folder[method as keyof ServedFolder], folder, [...args, bytes]);
    return method === "read" ? { bytes: result } : { value: await result };
  };

  const channel = new Channel(
    "the client",
    (frame) => output.write(frame),
    (method, payload) => {
      const call = dispatch(method, payload);
      running.add(call);
      return call.finally(() => running.delete(call));
    },
  );

  const idleTimer = setTimeout(() => input.destroy(), IDLE_TIMEOUT_MS);
  output.on("error", () => input.destroy());
  output.write(GREETING);
  try {
    for await (const chunk of input) {
      idleTimer.refresh();
      channel.receive(chunk);
    }
  } catch {
    // A broken input ends the session as a closed one does, and there is nobody left to tell.
  }
  clearTimeout(idleTimer);
  channel.close(new NoclobberError("remote_unreachable", "The client has gone."));
  // No change may still be under way when the lock is given up.
  await Promise.allSettled(running);
  await folder?.watch(false);
  await folder?.flush().finally(() => folder?.end());
}
