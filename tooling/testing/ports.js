// Free ports on loopback. It is plain JavaScript, since benchmarks use it too.
import { once } from "node:events";
import { createServer } from "node:net";

/** Starts a server on a free port, and returns that port. */
export async function listenOnFreePort(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** Ports for another program to listen on. They are all held at once before any is released, so that they differ. */
export async function findFreePorts(count) {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map(listenOnFreePort));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
