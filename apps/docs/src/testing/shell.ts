// Runs the manual's examples as a reader would: in an empty project, with a fresh home folder and `noclobber` on the PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ROOT, scratchFolder, write } from "@noclobber-tooling/testing";

/** A reader's machine. `run` takes a shell script, and `runModule` JavaScript. */
export function readersMachine() {
  const root = realpathSync(scratchFolder());
  const home = join(root, "home");
  const project = join(home, "project");
  const bin = join(root, "bin");
  mkdirSync(project, { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  write(bin, { noclobber: `#!/bin/sh\nexec "${process.execPath}" "${join(ROOT, "apps/cli/dist/bin.js")}" "$@"\n` });
  chmodSync(join(bin, "noclobber"), 0o755);
  const env = { HOME: home, PATH: bin + delimiter + process.env.PATH, TZ: "UTC", NO_COLOR: "1" };

  /** With `until`, the command is one that keeps running, and it gets a Ctrl-C once it has printed that text. */
  async function execute(command, args, until) {
    const child = spawn(command, args, { cwd: project, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const result = { stdout: "", output: "", status: null, wasInterrupted: false };
    const collect = (text) => {
      result.output += text;
      if (until === undefined || result.wasInterrupted || !result.output.includes(until)) return;
      result.wasInterrupted = true;
      process.kill(-child.pid, "SIGINT");
    };
    child.stdout.setEncoding("utf8").on("data", (text) => {
      result.stdout += text;
      collect(text);
    });
    child.stderr.setEncoding("utf8").on("data", collect);
    [result.status] = await once(child, "close");
    return result;
  }

  return {
    home,
    project,
    env,
    run: (script, until) => execute("bash", ["-e", "-o", "pipefail", "-c", `exec 2>&1\n${script}`], until),
    runModule: (code) => execute(process.execPath, ["--input-type=module", "--eval", code]),
  };
}

/** Matches the output that a page shows, in which "…" stands for any text. The amount of white space does not count. */
export function outputPattern(shown) {
  const literal = (text) =>
    text
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replace(/\s+/g, "\\s+");
  return new RegExp(`^\\s*${shown.split("…").map(literal).join("[\\s\\S]*?")}\\s*$`);
}
