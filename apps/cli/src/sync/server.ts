// `noclobber sync-server`, which ssh starts on the far side. It is a file of its own so that it loads little.
import { serveFolder } from "@noclobber/sync/internal";

export function runSyncServer(): Promise<void> {
  return serveFolder(process.stdin, process.stdout);
}
