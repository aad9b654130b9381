import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, dirname } from "node:path";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../../index.ts";

export interface Exit {
  /** Null if a signal ended the process. */
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface ClientProcess {
  exited: Promise<Exit>;
  kill(): Promise<Exit>;
}

interface ProcessOptions {
  cwd: string;
  home: string;
  /** The server that refuses whatever the client would have sent to the network. */
  proxy: string;
  env: Record<string, string | undefined>;
}

/** Only the PATH is inherited: the developer's own keys, endpoints and client settings must never reach a client. */
function baseEnvironment({ cwd, home, proxy }: ProcessOptions): Record<string, string> {
  return {
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: home,
    PWD: cwd,
    // Codex does not set up its sandbox and apply_patch commands in a home that is inside the temporary folder.
    TMPDIR: scratchFolder(),
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    NO_COLOR: "1",
    DO_NOT_TRACK: "1",
    HTTPS_PROXY: proxy,
    NO_PROXY: "127.0.0.1,localhost",
    // opencode installs its plugin types from npm at every start.
    npm_config_offline: "true",
  };
}

function listDescendants(ancestor: number): number[] {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid="], { encoding: "utf8" });
  const processes = [...table.matchAll(/(\d+) +(\d+)/g)].map(([, pid, parent]) => ({
    pid: Number(pid),
    parent: Number(parent),
  }));
  const descendants = (root: number): number[] =>
    processes.filter(({ parent }) => parent === root).flatMap(({ pid }) => [pid, ...descendants(pid)]);
  return descendants(ancestor);
}

/** Kills the process group that `leader` leads, if there is one. */
function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch (error) {
    const isGone = error instanceof Error && "code" in error && error.code === "ESRCH";
    if (!isGone) throw error;
  }
}

/** Runs a client until it exits or the test ends. */
export function spawnClient(command: string, args: string[], options: ProcessOptions): ClientProcess {
  const child = spawn(command, args, {
    cwd: options.cwd,
    env: { ...baseEnvironment(options), ...options.env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  // What the client left running would keep its output open.
  child.on("exit", () => {
    if (child.pid !== undefined) killGroup(child.pid);
  });
  const exited = once(child, "close").then(([status]) => ({ status, ...output }));
  const kill = () => {
    if (child.pid && child.exitCode === null && child.signalCode === null) {
      // Clients give each command and MCP server a process group of its own.
      for (const pid of [child.pid, ...listDescendants(child.pid)]) killGroup(pid);
    }
    return exited;
  };
  onTestFinished(async () => {
    await kill();
  });
  return { exited, kill };
}
