// What the tests' other threads do. Each is given an index, and flags that it shares with the test.
import { parentPort, workerData } from "node:worker_threads";
import { VectorIndex } from "@noclobber/vector-index";
import { Attachment, indexOn, watchedModule, watching } from "@noclobber/vector-index/internal";

const { handle, task, flags, data } = workerData;

function raise(flag) {
  Atomics.store(flags, flag, 1);
  Atomics.notify(flags, flag);
}

/** Raises flag 0, and stands still until the test raises flag 1. */
function standStill() {
  raise(0);
  Atomics.wait(flags, 1, 0);
}

const attach = (options) => VectorIndex.attach(handle, options);
const attachWith = (seams) => indexOn(new Attachment(handle, seams), Infinity);
const unguarded = (_timeout, section) => section();

/** Replaces one of the ten ids with a new one, so a whole write never changes the size. */
function shift(writer, id) {
  writer.remove(id);
  writer.upsert(id + 10, [id + 10, 0]);
}

const TASKS = {
  search: async () => (await attach()).search(data, 1),
  upsert: async () => (await attach({ lockTimeout: data.timeout })).upsert(data.id, data.vector ?? [data.id, 0]),
  size: async () => (await attach()).size,
  standInView: async () => (await attach()).view((view) => [view.size, standStill(), view.size]),
  standInMaintain: async () => (await attach()).maintain((writer) => [shift(writer, 0), standStill()]),
  exitInView: async () => (await attach()).view(() => process.exit()),
  standWithGateClosed() {
    const observer = {
      acquire: (lock, mode) => lock === "boundary" && mode === "exclusive" && standStill(),
      release() {},
    };
    attachWith({ observer }).maintain((writer) => shift(writer, 0));
  },
  async searchForEver() {
    const index = await attach();
    for (raise(0); ; ) index.search([0, 0], 5);
  },
  async shiftForEver() {
    const index = await attach();
    for (;;) {
      index.maintain((writer) => {
        for (let count = 0; count < 30; count++) shift(writer, writer.search([-1, 0], 1)[0].id);
      });
      raise(0);
    }
  },
  /** Dies inside the copy that publishes, after so many lines. */
  async dieWhilePublishing() {
    let left = data;
    const dying = watching(
      (_line, isWrite, site) => isWrite && site.startsWith("settle") && left-- === 0 && process.exit(),
    );
    const shared = { ...handle, module: await watchedModule() };
    indexOn(new Attachment(shared, { instantiate: dying }), Infinity).maintain((writer) => shift(writer, 0));
    return "lived";
  },
  /** Adds one to a counter that is kept as a distance. With no turn, it does so with another thread in between. */
  count() {
    const guard = (real) => ({
      shared: real.shared.bind(real),
      exclusive: real.exclusive.bind(real),
      inTurn: unguarded,
    });
    const index = attachWith(data.hasTurn ? {} : { guard });
    for (let round = 0; round < data.rounds; round++) {
      index.maintain((writer) => {
        const [{ distance }] = writer.search([0, 0], 1);
        if (data.standsStill && round === 0) standStill();
        writer.upsert(0, [distance + 1, 0]);
      });
    }
  },
};

parentPort.postMessage(await TASKS[task]());
