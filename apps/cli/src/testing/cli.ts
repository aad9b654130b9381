// Runs the built CLI as a user would, and has the small traces that several tests share.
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

/** Starts the built CLI. `printed(text)` waits until its stdout has that text, and `ended` until it exits. */
export function startCli(args, options) {
  const child = spawn(process.execPath, [BIN, ...args], options);
  onTestFinished(() => child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, "close").then(([status]) => withJson({ status, ...output }));
  const printed = async (text) => {
    while (!output.stdout.includes(text)) {
      const event = await Promise.race([once(child.stdout, "data"), ended]);
      if (!Array.isArray(event)) throw new Error(`It ended without printing ${text}: ${output.stdout}${output.stderr}`);
    }
  };
  return { child, ended, printed };
}

/** Runs the built CLI on a real pseudo-terminal, and returns all that it wrote there. */
export function runOnTerminal(context, args, env = {}) {
  context.skip(process.platform !== "linux", "needs util-linux's script");
  const command = [process.execPath, BIN, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  return spawnSync("script", ["-qec", command, "/dev/null"], {
    encoding: "utf8",
    env: { PATH: process.env.PATH, TERM: "xterm-256color", ...env },
  }).stdout;
}

export const jsonLines = (ops) => ops.map((op) => `${JSON.stringify(op)}\n`).join("");

/** Writes text, or a list of records as JSON Lines, to a scratch file, and returns its path. */
export function saveFile(content, name = "trace.jsonl") {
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

// A lost update, the same two ops in turn, and write skew.
export const LOST = [op("a", "alice", ["plan"], ["plan"], 1, 4), op("b", "bob", ["plan"], ["plan"], 2, 3)];
export const SAFE = [op("a", "alice", ["plan"], ["plan"], 1, 2), op("b", "bob", ["plan"], ["plan"], 3, 4)];
export const SKEW = [op("c", "alice", ["x", "y"], ["x"], 11, 13), op("d", "bob", ["x", "y"], ["y"], 12, 14)];

/** A lost update in which every name is `text`. */
export const lostUpdateNamed = (text) =>
  LOST.map((lostOp) => ({
    ...lostOp,
    id: lostOp.id + text,
    agent: text + lostOp.agent,
    read_set: [text],
    write_set: [text],
    depends_on: [text],
  }));
