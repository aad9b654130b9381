// A running `noclobber ui`, in a project and a home folder of its own.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { openGuard } from "@noclobber/guard";
import { openMemory } from "@noclobber/memory";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { onTestFinished } from "vitest";
import { startCli } from "./cli.js";

/** A home, a project and a path for a store. `options` start the CLI in them. */
export function createWorkspace() {
  const scratch = write(realpathSync(scratchFolder()), { "home/": "", "project/": "" });
  const home = join(scratch, "home");
  const cwd = join(scratch, "project");
  const guardAs = (agent) => openGuard({ agent, cwd, store: join(home, ".local/state/noclobber/guard") });
  return { home, cwd, guardAs, store: join(scratch, "agents.db"), options: { cwd, env: { HOME: home } } };
}

export async function openStore(name) {
  const memory = await openMemory(toMemoryTarget(name));
  onTestFinished(() => memory.close());
  return memory;
}

export async function startUi(args, options = createWorkspace().options) {
  const running = startCli(["ui", ...args], options);
  let output = "";
  running.child.stdout.on("data", (text) => {
    output += text;
  });
  await running.printed("Ctrl+C");
  const url = new URL(/http:\S+/.exec(output)[0]);
  const authorization = `Bearer ${url.searchParams.get("secret")}`;
  /** Makes a call as the page does, and returns the answer or the error. */
  const call = async (name, request = {}) => {
    const init = { method: "POST", headers: { authorization }, body: JSON.stringify(request) };
    return (await fetch(new URL(`/api/${name}`, url), init)).json();
  };
  return { ...running, url, output, authorization, call };
}

/** `loser` reads the key, `winner` writes it, and the commit of `loser` is refused. */
export async function loseAttempt(memory, key, loser, winner) {
  const attempt = await memory.begin({ agent: loser });
  await attempt.get(key);
  await memory.put(key, `by ${winner}`, { agent: winner });
  attempt.put(key, `by ${loser}`);
  const code = await attempt.commit().catch((error) => error.code);
  if (code !== "conflict") throw new Error("The attempt met no conflict.");
}

/** In one file, `second` has a write merged and a write refused, and then a command of its destroys work by `first`. */
export async function clashInFile({ cwd, guardAs }, file, first, second, line = "by the first") {
  const [firstGuard, secondGuard] = [first, second].map(guardAs);
  await firstGuard.write(file, "a\nb\nc\nd\ne\n");
  await secondGuard.read(file);
  await firstGuard.write(file, "A\nb\nc\nd\ne\n");
  await secondGuard.write(file, "a\nb\nc\nd\nE\n");
  await Promise.all([firstGuard.read(file), secondGuard.read(file)]);
  await firstGuard.write(file, `A\nb\n${line}\nd\nE\n`);
  await secondGuard.write(file, "A\nb\nby the second\nd\nE\n").catch(() => {});
  await secondGuard.run("./tidy", () => write(cwd, { [file]: "gone\n" }));
}
