import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, scratchFolder } from "@noclobber-tooling/testing";
import { onTestFinished } from "vitest";

export const BIN = join(ROOT, "apps/cli/dist/bin.js");

function withJson(result) {
  return {
    ...result,
    get json() {
      return JSON.parse(result.stdout);
    },
  };
}

/** Runs the built CLI to its end. */
export function noclobber(args, options = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    ...options,
  });
  return withJson({ status, stdout, stderr });
}

/** Starts the built CLI, for a test to talk to. */
export function start(args, options) {
  const child = spawn(process.execPath, [BIN, ...args], options);
  onTestFinished(() => child.kill("SIGKILL"));
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      seen[name] += text;
    });
  }
  const ended = once(child, "close").then(([status]) => withJson({ status, ...seen }));
  const printed = async (text) => {
    while (!seen.stdout.includes(text)) {
      const event = await Promise.race([once(child.stdout, "data"), ended]);
      if (!Array.isArray(event)) throw new Error(`It ended without printing ${text}: ${seen.stdout}${seen.stderr}`);
    }
  };
  return { child, ended, printed };
}

/** Runs the built CLI on a real pseudo-terminal, and returns all that it wrote there. */
export function onTerminal(context, args, env = {}) {
  context.skip(process.platform !== "linux", "needs util-linux's script");
  const command = [process.execPath, BIN, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  return spawnSync("script", ["-qec", command, "/dev/null"], {
    encoding: "utf8",
    env: { PATH: process.env.PATH, TERM: "xterm-256color", ...env },
  }).stdout;
}

export const jsonLines = (ops) => ops.map((op) => `${JSON.stringify(op)}\n`).join("");

export function saved(content, name = "trace.jsonl") {
  const path = join(scratchFolder(), name);
  writeFileSync(path, Array.isArray(content) ? jsonLines(content) : content);
  return path;
}

export const op = (id, agent, read_set, write_set, read_at, commit_at, more) => ({
  id,
  agent,
  read_set,
  write_set,
  read_at,
  commit_at,
  ...more,
});

export const LOST = [op("a", "alice", ["plan"], ["plan"], 1, 4), op("b", "bob", ["plan"], ["plan"], 2, 3)];
export const SAFE = [op("a", "alice", ["plan"], ["plan"], 1, 2), op("b", "bob", ["plan"], ["plan"], 3, 4)];
export const SKEW = [op("c", "alice", ["x", "y"], ["x"], 11, 13), op("d", "bob", ["x", "y"], ["y"], 12, 14)];

/** A lost update in which every name is `text`. */
export const namedWith = (text) =>
  LOST.map((one) => ({
    ...one,
    id: one.id + text,
    agent: text + one.agent,
    read_set: [text],
    write_set: [text],
    depends_on: [text],
  }));
