// A real PostgreSQL and PgBouncer, on loopback and free ports. It is plain JavaScript, since benchmarks use it too.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { findFreePorts } from "./ports.js";

/** PostgreSQL and PgBouncer refuse to run as root, so under root they run as the user "nobody". */
const OWNER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

function createOwnedFolder(name) {
  const folder = mkdtempSync(join(tmpdir(), `noclobber-${name}-`));
  if (OWNER.uid) chownSync(folder, OWNER.uid, OWNER.gid);
  return folder;
}

function explainIfMissing(error) {
  if (error.code !== "ENOENT") throw error;
  throw new Error(`${error.path} is not on the PATH. See apps/docs/pages/development.md.`);
}

const urlForPort = (port) => `postgres://tester@127.0.0.1:${port}/postgres`;

export async function startPostgres({ standbyOf, options = "" } = {}) {
  const folder = createOwnedFolder("postgres");
  const [port] = await findFreePorts(1);
  const env = { PATH: process.env.PATH, PGDATA: join(folder, "data") };
  const run = (command, ...args) =>
    promisify(execFile)(command, args, { cwd: folder, env, ...OWNER }).catch(explainIfMissing);
  if (standbyOf === undefined)
    await run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync");
  else await run("pg_basebackup", "-d", standbyOf.url, "-D", env.PGDATA, "-R", "--checkpoint=fast", "--no-sync");
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=512MB`;
  const start = () => run("pg_ctl", "start", "--wait", "--log=log", "-o", `${settings} ${options}`);
  const crash = () => run("pg_ctl", "stop", "--wait", "--mode=immediate");
  const promote = () => run("pg_ctl", "promote", "--wait");
  const stop = async () => {
    // It may have crashed already.
    await crash().catch(() => {});
    rmSync(folder, { recursive: true, force: true });
  };
  await start();
  return { url: urlForPort(port), port, folder, run, start, crash, promote, stop };
}

export async function startPgBouncer(server, settings = {}) {
  const folder = createOwnedFolder("pgbouncer");
  const [port] = await findFreePorts(1);
  const allSettings = {
    listen_addr: "127.0.0.1",
    listen_port: port,
    unix_socket_dir: "",
    auth_type: "trust",
    auth_file: "users.txt",
    pool_mode: "transaction",
    // This makes sure that one client's transactions go to different sessions.
    server_round_robin: 1,
    max_client_conn: 500,
    log_connections: 0,
    log_disconnections: 0,
    ...settings,
  };
  const lines = Object.entries(allSettings).map(([name, value]) => `${name} = ${value}`);
  const databases = `* = host=127.0.0.1 port=${new URL(server.url).port}`;
  writeFileSync(join(folder, "pgbouncer.ini"), ["[databases]", databases, "[pgbouncer]", ...lines, ""].join("\n"));
  writeFileSync(join(folder, "users.txt"), '"tester" ""\n');

  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const child = spawn("pgbouncer", ["pgbouncer.ini"], { cwd: folder, env, stdio: "pipe", ...OWNER });
  await once(child, "spawn").catch(explainIfMissing);
  const closed = once(child, "close");
  await new Promise((resolve, reject) => {
    let lastLine = "";
    createInterface(child.stderr).on("line", (line) => {
      lastLine = line;
      if (line.includes("process up")) resolve();
    });
    closed.then(() => reject(new Error(`PgBouncer did not start: ${lastLine}`)));
  });
  const stop = async () => {
    child.kill("SIGKILL");
    await closed;
    rmSync(folder, { recursive: true, force: true });
  };
  return { url: urlForPort(port), stop };
}
