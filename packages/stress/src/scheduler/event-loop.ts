// What the scheduler needs of the event loop. The functions are saved at import, before a test can install fake timers.
interface Globals {
  process?: { nextTick?: (callback: () => void) => void; versions?: { node?: string } };
  setImmediate?: (callback: () => void) => unknown;
}

const { process: nodeProcess, setImmediate: immediate } = globalThis as Globals;
// A bundler's stand-in for `process` has a nextTick that is only a timer.
const nextTick = nodeProcess?.versions?.node === undefined ? undefined : nodeProcess.nextTick;
const RESOLVED = Promise.resolve();

/** The longest delay that a timer accepts. With a longer one, it fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export const {
  setTimeout: startTimer,
  clearTimeout: stopTimer,
  setInterval: startTicker,
  clearInterval: stopTicker,
} = globalThis;
export const now: () => number = performance.now.bind(performance);

function onNextLoopTurn(callback: () => void): void {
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
export function yieldToEventLoop(): Promise<void> {
  return new Promise(onNextLoopTurn);
}

/** Calls back once the microtask queue is empty. In Node, a `nextTick` that a microtask queues runs just then. */
export function afterMicrotasks(callback: () => void): void {
  if (nextTick === undefined) onNextLoopTurn(callback);
  else void RESOLVED.then(() => nextTick(callback));
}
