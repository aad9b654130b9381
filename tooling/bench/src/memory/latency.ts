// A proxy that adds a network's latency. It runs on a thread of its own, so that busy clients do not add to the delay.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

/** Starts the proxy, and returns a URL through which each round trip to the server takes `milliseconds` longer. */
export async function startLatencyProxy(
  url: string,
  milliseconds: number,
): Promise<{ url: string; stop(): Promise<unknown> }> {
  const proxied = new URL(url);
  const worker = new Worker(new URL(import.meta.url), { workerData: { port: Number(proxied.port), milliseconds } });
  [proxied.port] = await once(worker, "message");
  return { url: proxied.href, stop: () => worker.terminate() };
}

function relay(client: Socket): void {
  const server = connect({ port: workerData.port, host: "127.0.0.1", noDelay: true });
  const later = (action: () => void): unknown => setTimeout(action, workerData.milliseconds);
  client.on("data", (bytes) => later(() => server.write(bytes))).on("close", () => later(() => server.end()));
  server.pipe(client);
  for (const socket of [client, server]) socket.on("error", () => {});
}

if (!isMainThread) {
  const proxy = createServer({ noDelay: true }, relay);
  proxy.listen(0, "127.0.0.1", () => parentPort?.postMessage((proxy.address() as AddressInfo).port));
}
