import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "@noclobber/text";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { startSshd } from "@noclobber-tooling/testing/servers";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { BIN, noclobber, startCli } from "../testing/cli.js";

const sshd = await startSshd();
afterAll(sshd.stop);
const SSH = ["--ssh-command", `ssh -F ${sshd.config}`];
const REAL = `exec ${shellQuote(process.execPath)} ${shellQuote(BIN)} "$@"`;

/** Installs a script as the far side's `noclobber`. */
function install(script) {
  write(sshd.home, { "bin/noclobber": `#!/bin/sh\n${script}\n` });
  chmodSync(join(sshd.home, "bin/noclobber"), 0o755);
}

beforeEach(() => {
  install(REAL);
  write(sshd.home, { startup: "" });
});

test("paths stay text on their way, and what the far side's shell prints as it starts is skipped", () => {
  write(sshd.home, { startup: "printf 'Welcome\\n\\033[1mno newline'; echo 'you have mail' >&2" });
  const path = `-my "notes" 'n' $(touch ran) \`touch ran\`; *\\`;
  const names = ["$(touch ran)", "-rf", "a 'b' \"c\"", "line\nbreak"];
  const local = write(scratchFolder(), Object.fromEntries(names.map((name) => [name, name])));
  expect(noclobber(["sync", local, `127.0.0.1:${path}`, ...SSH, "--json"])).toMatchObject({
    status: 0,
    stderr: "",
    json: { uploaded: 4 },
  });
  expect(readdirSync(join(sshd.home, path)).sort()).toEqual([...names, ".noclobber"].sort());
  expect(existsSync(join(sshd.home, "ran"))).toBe(false);
});

test.for([
  [
    "missing",
    "exec no-such-program",
    2,
    /could not run noclobber.*Install noclobber there.*--remote-command.*\[remote_program_missing\]/,
  ],
  ["too old", "echo \"noclobber: unknown command 'sync-server'.\" >&2; exit 2", 2, /too old.*\[unsupported_version\]/],
  [
    "of a later protocol",
    "printf '\\nnoclobber sync protocol 99\\n'; cat",
    2,
    /protocol 99.*Upgrade the one on this machine/,
  ],
  ["broken", "echo 'SyntaxError: bad' >&2; exit 1", 1, /status 1.*SyntaxError: bad/],
  ["talked over", "printf '\\nnoclobber sync protocol 1\\nyou have new mail\\n'; cat", 1, /Something else.*wrote into/],
])("a far side that is %s gets a clear message, and nothing is changed", ([, script, status, message]) => {
  install(script);
  const local = scratchFolder();
  expect(noclobber(["sync", local, "127.0.0.1:notes", ...SSH])).toMatchObject({
    status,
    stderr: expect.stringMatching(message),
  });
  expect(readdirSync(local)).toEqual([]);
});

test("a login that fails is tried once, and says what ssh said", () => {
  const tries = join(scratchFolder(), "tries");
  const command = `sh -c 'echo >> ${tries}; exec ssh -F ${sshd.config} -o PubkeyAuthentication=no "$@"' sh`;
  const { status, stderr } = noclobber(["sync", scratchFolder(), "127.0.0.1:notes", "--ssh-command", command]);
  expect([status, stderr, readFileSync(tries, "utf8")]).toEqual([
    1,
    expect.stringMatching(/Permission denied.*\[permission_denied\]/),
    "\n",
  ]);
});

/**
 * Two machines watch one remote, one of them through ssh. In each round both agents read, the first saves, and the
 * second saves what it read only once the first one's line has been downloaded under it. Returns both files' lines.
 */
async function runTwoAgents(flags) {
  const hub = scratchFolder();
  const machines = [`127.0.0.1:${hub}`, hub].map((remote, index) => {
    const local = write(scratchFolder(), { "notes.md": "# A\nend of A\n# B\nend of B\n" });
    const read = () => readFileSync(join(local, "notes.md"), "utf8");
    return {
      local,
      read,
      name: "AB"[index],
      ...startCli(["sync", local, remote, "--watch", ...flags, ...(index === 0 ? SSH : [])]),
    };
  });
  for (const { printed } of machines) await printed("Watching");
  // A read fails in the instant in which the file is being replaced.
  const waitForText = (machine, text) =>
    vi.waitFor(() => expect(machine.read()).toContain(text), { timeout: 60_000, interval: 10 });
  for (let round = 0; round < 3; round++) {
    const order = round % 2 === 0 ? machines : machines.toReversed();
    const textsRead = order.map(({ read }) => read());
    for (const [turn, { local, name }] of order.entries()) {
      write(local, { "notes.md": textsRead[turn].replace(`end of ${name}`, `${name} ${round}\nend of ${name}`) });
      await waitForText(order[1 - turn], `${name} ${round}`);
    }
    await vi.waitFor(() => expect(order[1].read()).toBe(order[0].read()), { timeout: 60_000, interval: 10 });
  }
  for (const { child } of machines) child.kill("SIGINT");
  const ends = await Promise.all(machines.map(({ ended }) => ended));
  expect(ends.map(({ status, stderr }) => [status, stderr])).toEqual([
    [0, ""],
    [0, ""],
  ]);
  return { lines: machines.map(({ read }) => read().match(/^[AB] \d$/gm)), log: ends[1].stdout };
}

test("two watchers that merge end with every line of two agents in the one file", async () => {
  const { lines } = await runTwoAgents(["--merge"]);
  expect(lines).toEqual(Array(2).fill(["A 0", "A 1", "A 2", "B 0", "B 1", "B 2"]));
});

test("without merging those agents overwrite lines, and the log names them", async () => {
  const { lines, log } = await runTwoAgents([]);
  expect(lines).toEqual(Array(2).fill(["A 1", "B 0", "B 2"]));
  expect(log).toMatch(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*notes\.md.*dropped 1 line \("A 0"\).*--restore \w+/m);
});
