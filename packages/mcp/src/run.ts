import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { PassThrough } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Memory } from "@noclobber/memory";
import { NoclobberError, openNamed, type StoreFlags } from "@noclobber/memory/internal";
import { exportGraph } from "./graph/export.js";
import { importFile } from "./graph/import.js";
import { Layout } from "./graph/layout.js";
import { log } from "./log.js";
import { buildServer } from "./server.js";
import { Session, type Settings } from "./session.js";

export interface Flags extends StoreFlags, Settings {
  http?: number;
  import?: string;
  export?: string;
}

/** Long enough for another server's first import of a large file. */
const LOCK_TIMEOUT_MS = 60_000;
/** Past this, the SDK closes the connection. It is far above the largest value, which gets a tool error. */
const MAX_MESSAGE_BYTES = 2 ** 26;

function defaultStore(file: string | undefined): string {
  return file === undefined
    ? join(homedir(), ".noclobber", "memory.db")
    : join(dirname(file), ".noclobber", `${basename(file)}.db`);
}

function loadPostgres(): Promise<typeof import("@noclobber/memory-postgres")> {
  return import("@noclobber/memory-postgres").catch((cause) => {
    throw new NoclobberError(
      "invalid_option",
      "A PostgreSQL store needs @noclobber/memory-postgres. Install it beside this package.",
      { cause },
    );
  });
}

function untilStopped(...others: Promise<unknown>[]): Promise<unknown> {
  return Promise.race([
    ...others,
    ...["SIGINT", "SIGTERM"].map((signal) => new Promise((stop) => process.once(signal, stop))),
  ]);
}

async function overStdio(memory: Memory, flags: Flags, notices: string[]): Promise<void> {
  // The SDK would drop the calls that are under way when its input ends. A script that pipes them in expects answers.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES });
  const session = new Session(memory, flags, notices);
  const served = serveStdio(({ era }) => buildServer(session, era === "modern"), {
    transport,
    onerror: ({ message }) => log(message),
  });
  // The transport pauses its input when it closes for a reason of its own.
  await untilStopped(once(process.stdin, "end"), once(input, "pause"));
  process.stdin.destroy();
  // A message takes no more than one turn of the event loop to reach its tool, and an answer to be sent.
  await setImmediate();
  await session.idle();
  await setImmediate();
  await served.close();
}

async function overHttp(memory: Memory, flags: Flags, notices: string[]): Promise<void> {
  const served = await (await import("./http.js")).serveHttp(memory, flags, notices, flags.http as number);
  const stopped = untilStopped();
  log(`Serving MCP at ${served.url}`);
  await stopped;
  await served.close();
}

export async function run(flags: Flags): Promise<void> {
  const file = process.env.MEMORY_FILE_PATH ? resolve(process.env.MEMORY_FILE_PATH) : undefined;
  const isPresent = file !== undefined && existsSync(file);
  const [store, layout] = [flags.store || defaultStore(file), new Layout(flags.namespace)];
  const create = flags.export === undefined || flags.import !== undefined || isPresent;
  const memory = await openNamed(
    { ...flags, store },
    { create, agent: flags.agent || undefined, lockTimeout: LOCK_TIMEOUT_MS },
    loadPostgres,
  );
  try {
    if (file !== undefined && !isPresent) log(`There is no file ${file}, so nothing is imported.`);
    const notices: string[] = [];
    for (const path of [...(isPresent ? [file] : []), ...(flags.import === undefined ? [] : [flags.import])]) {
      const { isNew, summary, problems } = await importFile(memory, layout, path);
      for (const line of [summary, ...problems]) log(line);
      if (isNew && problems.length > 0) notices.push(`Tell the user: ${[summary, ...problems.slice(0, 10)].join(" ")}`);
    }
    if (flags.export !== undefined) await exportGraph(memory, layout, flags.export);
    else if (flags.import === undefined)
      await (flags.http === undefined ? overStdio : overHttp)(memory, flags, notices);
  } finally {
    await memory.close();
  }
}
