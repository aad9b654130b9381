import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The path of other people's data, which is kept outside the repository. Skips the test where it is absent. */
export function outsideData(context, name) {
  const path = join(process.env.NOCLOBBER_TEST_DATA ?? join(ROOT, "../shared/data"), name);
  context.skip(!existsSync(path), `${name} is absent: set NOCLOBBER_TEST_DATA to the folder that holds it`);
  return path;
}

/** An empty folder that lasts as long as the running test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "noclobber-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The lines that an example says it prints, in its `// prints:` comments. */
export function promisedOutput(code) {
  return [...code.matchAll(/\/\/ prints: (.*)/g)].map(([, line]) => line);
}

/** Runs each `js` block of a Markdown file that has `// prints:` lines, and returns what it `printed` and what those lines say (`says`). */
export function runExamples(page, cwd = undefined) {
  const path = resolve(ROOT, page);
  const blocks = [...readFileSync(path, "utf8").matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code);
  return blocks
    .map((code) => ({ code, says: promisedOutput(code) }))
    .filter(({ says }) => says.length > 0)
    .map(({ code, says }) => {
      const output = execFileSync(process.execPath, ["--input-type=module"], {
        input: code,
        cwd: cwd ?? dirname(path),
        encoding: "utf8",
      });
      return { says, printed: output.trimEnd().split("\n") };
    });
}

/** Whether a process is alive. One that is dead, and only waits to be reaped, is not. */
export function isRunning(pid) {
  const { stdout } = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" });
  return /^[^Z]/.test(stdout.trim());
}

/** A promise with a `fire` that resolves it. */
export function signalled() {
  let fire: unknown;
  const promise = new Promise((resolve) => {
    fire = resolve;
  });
  return Object.assign(promise, { fire });
}

/** Returns a function whose promise resolves, for all of its callers, once it has been called `count` times. */
export function barrier(count) {
  const everyoneArrived = signalled();
  let remaining = count;
  return () => {
    remaining--;
    if (remaining === 0) everyoneArrived.fire();
    return everyoneArrived;
  };
}

/** Writes `{ path: text }` under `root`, and returns `root`. Null deletes, and a path that ends with a slash is a folder. */
export function write(root, files) {
  for (const [name, text] of Object.entries(files)) {
    const path = join(root, name);
    if (text === null) {
      rmSync(path, { recursive: true });
    } else if (name.endsWith("/")) {
      mkdirSync(path, { recursive: true });
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
  }
  return root;
}
