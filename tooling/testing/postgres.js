// A real PostgreSQL, from the PATH, on loopback and a free port. It is plain JavaScript, since benchmarks use it too.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/** It refuses to run as root. */
const OWNER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function startPostgres() {
  const [folder, port] = [mkdtempSync(join(tmpdir(), "noclobber-postgres-")), await freePort()];
  if (OWNER.uid) chownSync(folder, OWNER.uid, OWNER.gid);
  const env = { PATH: process.env.PATH, PGDATA: join(folder, "data") };
  const run = (command, ...args) => promisify(execFile)(command, args, { cwd: folder, env, ...OWNER });
  await run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync").catch(
    (error) =>
      Promise.reject(
        error.code === "ENOENT" ? new Error("initdb is not on the PATH. See apps/docs/pages/development.md.") : error,
      ),
  );
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=512MB`;
  const start = () => run("pg_ctl", "start", "--wait", "--log=log", "-o", settings);
  const crash = () => run("pg_ctl", "stop", "--wait", "--mode=immediate");
  const stop = () => crash().finally(() => rmSync(folder, { recursive: true, force: true }));
  await start();
  return { url: `postgres://tester@127.0.0.1:${port}/postgres`, port, folder, start, crash, stop };
}
