// What the guard's hook costs an agent, beside a Node process that does nothing.
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Benchmark, median, printHeader, printRow, select } from "../report.js";
import { sized } from "../size.js";
import { CALLS, type Call, type Phase, sendInProcess, sendToProcess } from "./calls.js";
import { createRepository, FILES, type Repository } from "./repository.js";

const ROUNDS = sized(11, 31);
const EARLIER_CALLS = sized(10_000, 100_000);
const EARLIER_SESSIONS = 200;
const FILES_IN_USE = 2000;
/** The timed calls continue the last of the earlier sessions, so that the session's own records are long too. */
const TIMED_SESSION = `session-${EARLIER_SESSIONS - 1}`;
/** The most that a hook may take over the peer, and on a used store over a fresh one. The 10% is room for noise. */
const TARGETS = { overPeer: 2, overFresh: 1.1 };

function timeMilliseconds(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

/** One earlier call in 1,000 is a command, and one in 10 edits the file that was just read. The rest are reads. */
function earlierCall(repository: Repository, number: number): Call {
  const fileOf = (call: number): string => repository.sourceFile(call % FILES_IN_USE);
  if (number % 1000 === 0) return CALLS.command(fileOf(number));
  return number % 10 === 9 ? CALLS.edit(fileOf(number - 1)) : CALLS.read(fileOf(number));
}

/** Makes the earlier calls in this process, since so many hook processes would take hours. */
async function fillStore(repository: Repository, store: string): Promise<void> {
  const callsPerSession = EARLIER_CALLS / EARLIER_SESSIONS;
  for (let number = 0; number < EARLIER_CALLS; number++) {
    const call = earlierCall(repository, number);
    const send = sendInProcess(repository, store, `session-${Math.floor(number / callsPerSession)}`, call);
    if (call.hasHookBefore) await send("before");
    await send("after", call.perform());
  }
  repository.git("checkout", "--quiet", ".");
}

/** Makes one call as a client would, and returns the milliseconds that each of its hooks took. */
function timeHooks(repository: Repository, store: string, call: Call): Partial<Record<Phase, number>> {
  const send = sendToProcess(repository, store, TIMED_SESSION, call);
  const before = call.hasHookBefore ? { before: timeMilliseconds(() => send("before")) } : {};
  const response = call.perform();
  return { ...before, after: timeMilliseconds(() => send("after", response)) };
}

function measure(name: string, callFor: (file: string) => Call, repository: Repository, stores: string[]): string[] {
  // The peer and the two stores take turns, so that a busy moment on the machine weighs on all of them.
  const rounds = Array.from({ length: ROUNDS }, (_, round) => {
    const node = timeMilliseconds(() => repository.run(process.execPath, ["-e", "0"]));
    const git = name === "command" ? timeMilliseconds(() => repository.git("status", "--porcelain")) : 0;
    const [fresh, used] = stores.map((store, index) => {
      const file = repository.sourceFile(2 * (round % 10) + index);
      const read = CALLS.read(file);
      if (name !== "read") sendToProcess(repository, store, TIMED_SESSION, read)("after", read.perform());
      return timeHooks(repository, store, callFor(file));
    });
    return { peer: node + git, fresh, used };
  });
  const phases = Object.keys(rounds[0]?.fresh ?? {}) as Phase[];
  return phases.flatMap((phase) => {
    const times = rounds.map(({ peer, fresh, used }) => ({
      peer,
      fresh: fresh?.[phase] ?? Number.NaN,
      used: used?.[phase] ?? Number.NaN,
    }));
    const figures = {
      overPeer: median(times.map(({ fresh, peer }) => fresh / peer)),
      overFresh: median(times.map(({ used, fresh }) => used / fresh)),
    };
    const milliseconds = (run: "peer" | "fresh" | "used"): string => median(times.map((time) => time[run])).toFixed(0);
    printRow([
      `${phase} ${name}`,
      milliseconds("peer"),
      milliseconds("fresh"),
      figures.overPeer.toFixed(2),
      milliseconds("used"),
      figures.overFresh.toFixed(2),
    ]);
    return (["overPeer", "overFresh"] as const)
      .filter((figure) => !(figures[figure] <= TARGETS[figure]))
      .map((figure) => `${phase} ${name}: ${figure} is ${figures[figure].toFixed(2)}, above ${TARGETS[figure]}`);
  });
}

export const run: Benchmark = async (cases) => {
  const selected = select(CALLS, cases);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "noclobber-bench-")));
  try {
    const repository = createRepository(folder);
    const fresh = join(folder, "fresh-store");
    const used = join(folder, "used-store");
    await fillStore(repository, used);
    assert.equal(repository.git("status", "--porcelain"), "");
    console.log(`A repository of ${FILES} files. The used store has had ${EARLIER_CALLS} calls.\n`);
    printHeader(["Hook", "Peer, ms", "Fresh store, ms", "Over the peer", "Used store, ms", "Over the fresh store"]);
    return selected.flatMap(([name, callFor]) => measure(name, callFor, repository, [fresh, used]));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
};
