// All that the scheduler needs of its event loop. The functions are taken now, before a test can put fake timers in.
interface Globals {
  process?: { nextTick?: (callback: () => void) => void; versions?: { node?: string } };
  setImmediate?: (callback: () => void) => unknown;
}

const { process: node, setImmediate: immediate } = globalThis as Globals;
// A bundler's stand-in for `process` has a nextTick that is only a timer.
const nextTick = node?.versions?.node === undefined ? undefined : node.nextTick;
const RESOLVED = Promise.resolve();

export const {
  setTimeout: startTimer,
  clearTimeout: stopTimer,
  setInterval: startTicker,
  clearInterval: stopTicker,
} = globalThis;
export const now: () => number = performance.now.bind(performance);

function afterEvents(callback: () => void): void {
  if (immediate !== undefined) {
    immediate(callback);
    return;
  }
  // A browser's setTimeout waits 4 ms or more.
  const { port1, port2 } = new MessageChannel();
  port1.addEventListener("message", () => {
    port1.close();
    callback();
  });
  port1.start();
  port2.postMessage(null);
}

/** Lets timers and I/O that are due run. */
export function turnOfLoop(): Promise<void> {
  return new Promise(afterEvents);
}

/** Calls back once every promise that can settle by itself has done so. In Node, a tick queued by a microtask does that. */
export function afterMicrotasks(callback: () => void): void {
  if (nextTick === undefined) afterEvents(callback);
  else void RESOLVED.then(() => nextTick(callback));
}
