// Viewing a long history: the first view of `noclobber ui`, and `noclobber memory log`.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { launchChromium } from "@noclobber-tooling/testing/chromium";
import { CLI } from "../processes.js";
import { formatNumber, printHeader, printRow, timeInRounds } from "../report.js";
import { sized } from "../size.js";
import { type Backend, type Case, makeNote } from "./backends.js";

const SIZES = sized([10_000, 100_000], [100_000, 1_000_000]);
const AGENTS = 8;
const KEYS = 1000;
const ROUNDS = sized(3, 11);

/** Statements that repeat a history of one put to each key, as if every key had been put `times` times. */
function repeatHistory(times: number): string {
  const added = (times - 1) * KEYS;
  const shifts = `WITH RECURSIVE shifts(shift) AS (
    SELECT ${KEYS} UNION ALL SELECT shift + ${KEYS} FROM shifts WHERE shift < ${added})`;
  const sameInOps = "scope, kind, agent, at, ranges, reads";
  const sameInVersions = "scope, key, kind, agent, at, ordinal, created_at, embeddable, length, text, value";
  return `
    ${shifts} INSERT INTO scoped_ops (${sameInOps}, seq, token, snapshot, writes)
      SELECT ${sameInOps}, seq + shift, token || shift, snapshot + shift, writes FROM shifts CROSS JOIN scoped_ops;
    ${shifts} INSERT INTO scoped_versions (${sameInVersions}, id, seq, previous)
      SELECT ${sameInVersions}, id + shift, seq + shift, seq + shift - ${KEYS} FROM shifts CROSS JOIN scoped_versions;
    UPDATE scoped_entries SET id = id + ${added};
    UPDATE scopes SET seq = seq + ${added}, writes = writes + ${added};`;
}

/** A million real commits would take minutes, so the first thousand are real, and their rows are copied. */
async function fillHistory(backend: Backend, store: string, commits: number): Promise<void> {
  const memory = await backend.open(store);
  const puts = Array.from({ length: KEYS }, (_, key) =>
    memory.put(`notes/${key}`, makeNote(key), { agent: `agent ${key % AGENTS}`, text: false }),
  );
  await Promise.all(puts).finally(() => memory.close());
  await backend.execute(store, repeatHistory(commits / KEYS));

  const filled = await backend.open(store);
  try {
    assert.equal((await filled.entry(`notes/${KEYS - 1}`))?.version, commits);
    // The smaller store shows that the copies are what commits would have written.
    if (commits === SIZES[0]) assert.deepEqual((await filled.verify()).problems, []);
  } finally {
    await filled.close();
  }
}

async function readPrintedUrl(server: ChildProcess): Promise<string> {
  assert(server.stdout);
  for await (const line of createInterface(server.stdout)) return line.replace("Open ", "");
  throw new Error("noclobber ui printed no address.");
}

export const looking: Case = async ({ backends, folder }) => {
  const misses: string[] = [];
  const options = { cwd: folder, env: { HOME: folder } };
  const browser = await launchChromium();
  const page = await browser.newPage();
  const log = (store: string): void => {
    assert.match(String(execFileSync(process.execPath, [CLI, "memory", "log", "--store", store], options)), /notes\//);
  };
  /** From starting the command until the browser has drawn the lanes, so nothing can be prepared beforehand. */
  const firstView = async (store: string): Promise<void> => {
    const server = spawn(process.execPath, [CLI, "ui", "--store", store], options);
    const exited = once(server, "exit");
    try {
      await page.goto(await readPrintedUrl(server));
      await page.locator(".lane-name", { hasText: `agent ${AGENTS - 1}` }).waitFor();
    } finally {
      server.kill();
      await exited;
    }
  };

  printHeader(["Database", "What is timed", ...SIZES.map((size) => `${formatNumber(size)} commits, ms`), "Ratio"]);
  try {
    for (const backend of backends) {
      for (const size of SIZES) await fillHistory(backend, `commits_${size}`, size);
      for (const [name, look] of Object.entries({ "The page's first view": firstView, "memory log": log })) {
        const calls = SIZES.map((size) => () => look(backend.storeName(`commits_${size}`)));
        const [small = 0, large = 0] = await timeInRounds(calls, ROUNDS, 1);
        printRow([backend.name, name, ...[1000 * small, 1000 * large, large / small].map(formatNumber)]);
        if (large / small > 2)
          misses.push(
            `${backend.name}: ${name} takes ${formatNumber(large / small)} times as long with ten times the commits`,
          );
      }
    }
  } finally {
    await browser.close();
  }
  return misses;
};
