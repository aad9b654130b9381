// Real servers, on loopback and free ports. Each is found on the PATH.

import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { AwsClient } from "aws4fetch";
import { findFreePorts, listenOnFreePort } from "./ports.js";

export const S3_KEYS = { accessKeyId: "tester", secretAccessKey: "not-a-real-secret" };
export const DAV_USER = { username: "tester", password: "not a real p@ssword" };

const START_TIMEOUT_MS = 100_000;
const READY_POLL_MS = 100;
/** The end of a server's log is kept, for the error if it does not start. */
const LOG_TAIL_CHARS = 2000;

/**
 * Runs a server in a folder of its own until `stop` is called. `prepare(folder)` writes its files and returns its
 * arguments. This resolves once `isReady()` does so with a true value.
 */
async function serve(command, prepare, isReady) {
  const folder = mkdtempSync(join(tmpdir(), "noclobber-server-"));
  const env = { PATH: `${process.env.PATH}:/usr/sbin`, HOME: folder };
  const child = spawn(command, prepare(folder), {
    cwd: folder,
    env,
    stdio: ["ignore", "ignore", "pipe"],
    detached: true,
  });
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-LOG_TAIL_CHARS);
  });
  await once(child, "spawn").catch(() =>
    Promise.reject(new Error(`${command} is not on the PATH. See apps/docs/pages/development.md.`)),
  );
  const ended = once(child, "close");
  const stop = async () => {
    if (child.exitCode === null) process.kill(-child.pid, "SIGKILL");
    await ended;
    rmSync(folder, { recursive: true, force: true });
  };
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isReady().catch(() => false))) {
    if (child.exitCode !== null || Date.now() >= deadline) {
      await stop();
      throw new Error(`${command} did not start: ${log}`);
    }
    await setTimeout(READY_POLL_MS);
  }
  return { folder, stop };
}

const httpProbe = (port) => () => fetch(`http://127.0.0.1:${port}/`).then(() => true);

/** SeaweedFS as an S3 server, with a bucket named "bucket". */
export async function startSeaweed() {
  const ports = await findFreePorts(8);
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const prepare = (folder) => {
    const credentials = [{ accessKey: S3_KEYS.accessKeyId, secretKey: S3_KEYS.secretAccessKey }];
    writeFileSync(
      join(folder, "s3.json"),
      JSON.stringify({ identities: [{ name: "tester", credentials, actions: ["Admin", "Read", "Write", "List"] }] }),
    );
    return [
      ...[
        "server",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=1024",
        "-volume.max=30",
        "-volume.minFreeSpace=0",
      ],
      ...[
        "-s3",
        "-s3.config=s3.json",
        "-s3.ip.bind=127.0.0.1",
        "-s3.port.iceberg=0",
        "-s3.localSocket=s3.sock",
        "-filer.localSocket=filer.sock",
      ],
      ...["s3", "master", "volume", "filer"].flatMap((part, index) => [
        `-${part}.port=${ports[2 * index]}`,
        `-${part}.port.grpc=${ports[2 * index + 1]}`,
      ]),
    ];
  };
  const client = new AwsClient({ ...S3_KEYS, service: "s3", region: "us-east-1", retries: 0 });
  const canStore = async () => {
    await client.fetch(`${endpoint}/bucket`, { method: "PUT" });
    return (await client.fetch(`${endpoint}/bucket/ready`, { method: "PUT", body: "x" })).ok;
  };
  return { endpoint, ...(await serve("weed", prepare, canStore)) };
}

/** Apache as a WebDAV server. `modules` and `settings` are added to those that WebDAV needs. */
export async function startApache({ modules: extraModules = [], settings = [] } = {}) {
  const [port] = await findFreePorts(1);
  const moduleFolder = ["/usr/lib/apache2/modules", "/usr/libexec/apache2", "/usr/lib64/httpd/modules"].find(
    existsSync,
  );
  const prepare = (folder) => {
    for (const name of ["", "files", "locks"]) {
      mkdirSync(join(folder, name), { recursive: true });
      chmodSync(join(folder, name), name === "" ? 0o755 : 0o777);
    }
    writeFileSync(
      join(folder, "users"),
      `${DAV_USER.username}:{SHA}${createHash("sha1").update(DAV_USER.password).digest("base64")}\n`,
    );
    const lines = [
      ...[
        "mpm_event",
        "authz_core",
        "authz_user",
        "authn_core",
        "authn_file",
        "auth_basic",
        "dav",
        "dav_fs",
        ...extraModules,
      ].map((name) => `LoadModule ${name}_module ${moduleFolder}/mod_${name}.so`),
      ...(process.getuid() === 0 ? ["User #65534", "Group #65534"] : []),
      ...[`Listen 127.0.0.1:${port}`, "ServerName localhost", "PidFile pid", "ErrorLog errors", "LimitRequestBody 0"],
      ...[`DocumentRoot ${folder}/files`, `DavLockDB ${folder}/locks/dav`, `<Directory ${folder}/files>`, "Dav On"],
      ...["AuthType Basic", "AuthName test", `AuthUserFile ${folder}/users`, "Require valid-user", "</Directory>"],
      ...settings,
    ];
    writeFileSync(join(folder, "httpd.conf"), lines.join("\n"));
    return ["-d", folder, "-f", "httpd.conf", "-DFOREGROUND"];
  };
  return { port, ...(await serve("apache2", prepare, httpProbe(port))) };
}

/** nginx's WebDAV, which leaves names with a leading dot out of its listings. It serves `files` in its folder. */
export async function startNginx({ maxBodySize = "0" } = {}) {
  const [port] = await findFreePorts(1);
  const prepare = (folder) => {
    mkdirSync(join(folder, "files"));
    const lines = [
      "load_module /usr/lib/nginx/modules/ngx_http_dav_ext_module.so;",
      "daemon off; master_process off; pid pid; events {}",
      `http { access_log off; client_max_body_size ${maxBodySize}; dav_ext_lock_zone zone=locks:1m;`,
      ...["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`),
      `server { listen 127.0.0.1:${port}; root files; dav_access user:rw;`,
      "dav_methods PUT DELETE MKCOL COPY MOVE; dav_ext_methods PROPFIND OPTIONS LOCK UNLOCK; dav_ext_lock zone=locks; } }",
    ];
    // As root, nginx would give its temporary folders to another user.
    if (process.getuid() === 0) lines.splice(1, 0, "user root;");
    writeFileSync(join(folder, "nginx.conf"), lines.join("\n"));
    return ["-p", folder, "-c", "nginx.conf", "-e", "stderr"];
  };
  return { port, ...(await serve("nginx", prepare, httpProbe(port))) };
}

/** Makes `authority.crt`, and `server.crt` with `server.key` for loopback. Some clients refuse a self-signed certificate. */
function makeCertificates(folder) {
  const make = (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const args = ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.crt`, ...more];
    execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
  };
  make("authority");
  make(
    "server",
    ...["-CA", "authority.crt", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"],
    ...["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"],
  );
}

/** nginx with the `server` block that `blockFor({ port, certificate, key })` gives. A client must trust the file `authority`. */
export async function startTlsProxy(blockFor) {
  const [port] = await findFreePorts(1);
  const prepare = (folder) => {
    makeCertificates(folder);
    const lines = [
      ...(process.getuid() === 0 ? ["user root;"] : []),
      "daemon off; master_process off; pid pid; events {}",
      "http { access_log access.log;",
      ...["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`),
      blockFor({ port, certificate: join(folder, "server.crt"), key: join(folder, "server.key") }),
      "}",
    ];
    writeFileSync(join(folder, "nginx.conf"), lines.join("\n"));
    return ["-p", folder, "-c", "nginx.conf", "-e", "stderr"];
  };
  // It answers plain HTTP too, with an error.
  const server = await serve("nginx", prepare, httpProbe(port));
  return { port, authority: join(server.folder, "authority.crt"), ...server };
}

/** rclone as a server, for the protocol "s3" or "webdav", with a folder named "bucket". */
export async function startRclone(protocol) {
  const [port] = await findFreePorts(1);
  const prepare = (folder) => {
    mkdirSync(join(folder, "files/bucket"), { recursive: true });
    const keys = protocol === "s3" ? ["--auth-key", `${S3_KEYS.accessKeyId},${S3_KEYS.secretAccessKey}`] : [];
    return ["serve", protocol, "files", "--addr", `127.0.0.1:${port}`, ...keys];
  };
  return { port, ...(await serve("rclone", prepare, httpProbe(port))) };
}

/**
 * OpenSSH's server, with throw-away keys. `config` is a file for `ssh -F`, under which every host is this server. A
 * command runs with `home` as its home folder. The shell first reads `home/startup`, and has `home/bin` on its PATH.
 */
export async function startSshd() {
  const [port] = await findFreePorts(1);
  const prepare = (folder) => {
    mkdirSync(join(folder, "home/bin"), { recursive: true });
    writeFileSync(join(folder, "home/startup"), "");
    for (const key of ["host", "user"])
      execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(folder, key)]);
    const server = [
      ...[`ListenAddress 127.0.0.1:${port}`, `HostKey ${folder}/host`, "PidFile none", "StrictModes no"],
      ...[`AuthorizedKeysFile ${folder}/user.pub`, "AuthenticationMethods publickey", "PermitUserRC no"],
      `SetEnv HOME=${folder}/home`,
      `ForceCommand PATH="$HOME/bin:/usr/bin:/bin"; . "$HOME/startup"; eval "$SSH_ORIGINAL_COMMAND"`,
    ];
    const client = [
      ...["HostName 127.0.0.1", `Port ${port}`, "HostKeyAlias test", `UserKnownHostsFile ${folder}/known_hosts`],
      ...[`IdentityFile ${folder}/user`, "IdentitiesOnly yes", "IdentityAgent none", "BatchMode yes"],
      // The default takes several times as long.
      "KexAlgorithms curve25519-sha256",
    ];
    writeFileSync(join(folder, "sshd_config"), `${server.join("\n")}\n`);
    writeFileSync(join(folder, "ssh_config"), `${client.join("\n")}\n`);
    writeFileSync(join(folder, "known_hosts"), `test ${readFileSync(join(folder, "host.pub"))}`);
    return ["-D", "-e", "-f", join(folder, "sshd_config")];
  };
  // As root it needs this folder, which its system service would make.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
  const sendsGreeting = async () => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "data").finally(() => socket.destroy());
  };
  // It insists on being started by its whole path.
  const server = await serve("/usr/sbin/sshd", prepare, sendsGreeting);
  return { port, home: join(server.folder, "home"), config: join(server.folder, "ssh_config"), ...server };
}

/** Passes connections on to a port, and cuts one once it has carried `cutAfter` bytes, both ways together. */
export async function startRelay(port) {
  const sockets = new Set();
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  const relay = { cutAfter: Infinity, carried: 0, cut };
  const server = createTcpServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    relay.carried = 0;
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => to.end());
      from.on("data", (chunk) => {
        relay.carried += chunk.length;
        if (relay.carried > relay.cutAfter) cut();
        else to.write(chunk);
      });
    }
  });
  const stop = () => {
    server.close();
    cut();
  };
  return Object.assign(relay, { port: await listenOnFreePort(server), stop });
}

/**
 * An HTTP proxy for a server. It records each request, and lets `alter(request, reply)` change a reply's status, headers or body.
 * If `intercept(request)` gives `{ status, headers, body }`, that is the reply, and the server is not asked.
 */
export async function startProxy(port) {
  const proxy = { requests: [], alter: () => {}, intercept: () => {} };
  const server = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    proxy.requests.push({ method, url, headers });
    const intercepted = await proxy.intercept(incoming);
    if (intercepted) {
      await buffer(incoming);
      outgoing.writeHead(intercepted.status, intercepted.headers).end(intercepted.body);
      return;
    }
    const forward = request({ host: "127.0.0.1", port, method, path: url, headers }, async (answer) => {
      const { "transfer-encoding": _, ...replyHeaders } = answer.headers;
      const reply = { status: answer.statusCode, headers: replyHeaders, body: await buffer(answer) };
      proxy.alter(incoming, reply);
      const length = method === "HEAD" ? {} : { "content-length": reply.body.length };
      outgoing.writeHead(reply.status, { ...reply.headers, ...length }).end(reply.body);
    });
    incoming.pipe(forward.on("error", () => outgoing.destroy()));
  });
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  return Object.assign(proxy, { port: await listenOnFreePort(server), stop });
}
