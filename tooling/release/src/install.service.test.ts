// Each package, as a user gets it: packed, and installed outside the checkout.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { ROOT, runExamples, scratchFolder, write } from "@noclobber-tooling/testing";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import { publint } from "publint";
import { beforeAll, expect, inject, onTestFinished, test, vi } from "vitest";
import { CLI, LIBRARIES } from "./packages.ts";

const NEED_NO_SCRIPTS = ["@noclobber/anomaly", "@noclobber/stress", "@noclobber/vector-index"];
const ON_NODE_20 = process.versions.node.startsWith("20.");
const shelf = mkdtempSync(join(tmpdir(), "noclobber-release-"));
// Without the variables that npm gave this run, which name the checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_(registry|nodedir|cache|userconfig))|NODE_ENV$)/.test(name),
  ),
);
env.npm_config_better_sqlite3_local_prebuilds = shelf;
env.PATH = env.PATH.split(":")
  .filter((folder) => !folder.includes("node_modules"))
  .join(":");

const run = async (cwd, command, ...args) =>
  (await promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
const tarballOf = ({ name, version }) => join(shelf, `${name.replace("@", "").replace("/", "-")}-${version}.tgz`);

beforeAll(async () => {
  await run(
    ROOT,
    "npm",
    "pack",
    "--ignore-scripts",
    "--pack-destination",
    shelf,
    ...[...LIBRARIES, CLI].flatMap(({ name }) => ["--workspace", name]),
  );
  // Its install script takes the binary that the checkout has, where it would compile the same again for minutes.
  const sqlite = join(ROOT, "node_modules/better-sqlite3");
  const { version } = JSON.parse(readFileSync(join(sqlite, "package.json")));
  const prebuilt = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  await run(sqlite, "tar", "-czf", join(shelf, prebuilt), "build/Release/better_sqlite3.node");
  return () => rmSync(shelf, { recursive: true });
});

const emptyProject = () => write(scratchFolder(), { "package.json": '{ "private": true }' });

async function projectWith(...args) {
  const folder = emptyProject();
  await run(folder, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...args);
  return folder;
}

function closureOf(library) {
  const ours = LIBRARIES.filter(({ name }) => name in (library.dependencies ?? {}));
  return [...new Set([library, ...ours.flatMap(closureOf)])];
}

test.for([...LIBRARIES, CLI])("$name has its README and licence, and passes publint and attw", async (manifest) => {
  const files = (await run(shelf, "tar", "-tzf", tarballOf(manifest))).split("\n");
  expect(files).toEqual(expect.arrayContaining(["package/README.md", "package/LICENSE"]));
  expect([manifest.version, files.filter((file) => /\.test\.|\/testing\//.test(file))]).toEqual([CLI.version, []]);
  expect(readFileSync(join(manifest.folder, "LICENSE"), "utf8")).toBe(readFileSync(join(ROOT, "LICENSE"), "utf8"));
  const tarball = new Uint8Array(readFileSync(tarballOf(manifest))).buffer;
  expect((await publint({ pack: { tarball }, level: "warning" })).messages).toEqual([]);
  if (manifest !== CLI)
    await run(
      shelf,
      join(ROOT, "node_modules/.bin/attw"),
      tarballOf(manifest),
      "--profile",
      "esm-only",
      "--no-definitely-typed",
    );
});

async function expectMcp(command, args) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command, args: [...args, "--store", join(scratchFolder(), "agents.db")] }),
  );
  const entities = [{ name: "Ann", entityType: "person", observations: ["likes tea"] }];
  await client.callTool({ name: "create_entities", arguments: { entities } });
  const { structuredContent } = await client.callTool({ name: "search_nodes", arguments: { query: "tea" } });
  expect([structuredContent.entities, client.getServerVersion().version]).toEqual([entities, CLI.version]);
  await client.close();
}

test.for(LIBRARIES)("$name installs with only what it depends on, and runs its README's example", async (library) => {
  const closure = closureOf(library);
  const folder = await projectWith(
    ...closure.map(tarballOf),
    ...(NEED_NO_SCRIPTS.includes(library.name) ? ["--ignore-scripts"] : []),
  );
  expect(readdirSync(join(folder, "node_modules/@noclobber"))).toHaveLength(closure.length);
  vi.stubEnv("DATABASE_URL", newStoreName());
  const examples = runExamples(join(folder, "node_modules", library.name, "README.md"), folder);
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
  if (library.bin === undefined) return;
  const bin = join(folder, "node_modules/.bin/noclobber-mcp");
  await expectMcp(bin, []);
  await expect(run(folder, bin, "--store", inject("postgres").url)).rejects.toThrow(
    /needs @noclobber\/memory-postgres/,
  );
});

async function expectCommands(bin) {
  const folder = scratchFolder();
  cpSync(join(ROOT, "apps/docs/examples"), folder, { recursive: true });
  expect(JSON.parse(await run(folder, bin, "demo", "--json")).memory.lost).toBe(0);
  await expect(run(folder, bin, "check", "lost-write.jsonl")).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining("a write was lost"),
  });
  expect(await run(folder, bin, "stress", "memory", "write-skew", "--seeds", "10")).toContain("ok");
  await expect(run(folder, bin, "stress", "--file", "counter.mjs")).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Replay"),
  });
  await expectMcp(bin, ["mcp"]);
}

/** The `sh` block of a page that holds this text, with the page's placeholder paths filled in. */
function commandsIn(page, text, paths = {}) {
  const blocks = readFileSync(join(ROOT, page), "utf8").match(/(?<=^```sh\n)[^`]*/gm);
  const block = blocks.find((commands) => commands.includes(text));
  return block.replace(/\/path\/to\/(\w+)/g, (_, name) => paths[name]);
}

/** Runs a page's commands. npm takes packages from its cache where it can, so that this is quick. */
function runCommands(cwd, commands, settings = []) {
  const quick = ["npm_config_prefer_offline=true", "npm_config_audit=false", "npm_config_fund=false"];
  return run(cwd, "env", ...quick, ...settings, "bash", "-ec", commands);
}

test("the CLI, installed globally as the README and the manual say, runs demo, check, stress and mcp", async () => {
  const commands = commandsIn("README.md", "--global");
  expect(commandsIn("apps/docs/pages/start.md", "--global")).toBe(commands);
  const prefix = scratchFolder();
  onTestFinished(() => rmSync(join(ROOT, basename(tarballOf(CLI))), { force: true }));
  await runCommands(ROOT, commands, [`npm_config_prefix=${prefix}`]);
  await expectCommands(join(prefix, "bin/noclobber"));
});

test("the memory, installed as the manual says, opens a store", async () => {
  const project = emptyProject();
  await runCommands(ROOT, commandsIn("apps/docs/pages/start.md", "--pack-destination", { project }));
  const [{ printed, says }] = runExamples("packages/memory/README.md", project);
  expect(printed).toEqual(says);
});

test("the CLI, installed from a git URL, runs demo, check, stress and mcp", { timeout: 900_000 }, async () => {
  const repository = join(scratchFolder(), "noclobber");
  mkdirSync(repository);
  const files = (await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0");
  for (const file of files.filter((one) => one !== "" && existsSync(join(ROOT, one))))
    cpSync(join(ROOT, file), join(repository, file));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "test"]])
    await run(repository, "git", ...args);
  const project = emptyProject();
  await runCommands(project, commandsIn("apps/docs/pages/start.md", "git+file", { clone: repository }));
  await expectCommands(join(project, "node_modules/.bin/noclobber"));
});

/** Every command that opens a database has to end with this message, and not with a crash. */
async function expectUnavailable(node, bin, message) {
  const folder = write(scratchFolder(), { "notes/a.md": "a", "copy/": "" });
  const commands = [
    "memory put a 1 --store agents.db",
    "index build notes",
    "sync notes copy",
    "mcp --store agents.db",
  ];
  for (const command of commands) {
    await expect(run(folder, node, bin, ...command.split(" "))).rejects.toMatchObject({
      // A sync that could not run is an incomplete sync.
      code: command.startsWith("sync") ? 1 : 2,
      stderr: expect.stringMatching(message),
    });
  }
}

test("a better-sqlite3 that was built for another Node is named, with both versions and the cure", async (context) => {
  const otherNode = process.env.NOCLOBBER_TEST_NODE_24;
  context.skip(otherNode === undefined || !ON_NODE_20, "run it on Node 20, with Node 24 in NOCLOBBER_TEST_NODE_24");
  const message = /built for Node 20, and this is Node 24.*npm rebuild better-sqlite3/;
  await expectUnavailable(otherNode, join(CLI.folder, CLI.bin.noclobber), message);
});

test("a better-sqlite3 that needs a newer Node, or has no binary, is named too", async (context) => {
  context.skip(!ON_NODE_20, "run it on Node 20");
  for (const [version, message] of [
    ["13.2.0", /13\.2\.0 needs Node 22 or later, and this is Node 20.*npm install better-sqlite3@12/],
    ["12.11.1", /12\.11\.1 was installed without its binary.*npm rebuild better-sqlite3/],
  ]) {
    const folder = await projectWith(tarballOf(CLI), `better-sqlite3@${version}`, "--ignore-scripts");
    await expectUnavailable(process.execPath, join(folder, "node_modules/.bin/noclobber"), message);
  }
});
