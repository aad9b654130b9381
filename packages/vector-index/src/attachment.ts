import { randomUUID } from "node:crypto";
import { Boundary, type Guard, type LockObserver } from "./boundary.js";
import { invalidValue, NoclobberError } from "./errors.js";
import { Graph } from "./graph.js";
import { createMemory, Heap } from "./heap.js";
import { Seats } from "./seats.js";
import type { Settings } from "./settings.js";
import { type Instantiate, instantiate } from "./wasm.js";

/** Changes with the memory's layout, so that two copies of this package cannot misread each other's. */
const LAYOUT = 2;

/** All that another thread needs to join an index. */
export interface Shared {
  readonly layout: number;
  readonly identity: string;
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly maxBytes: number;
  readonly settings: Settings;
}

/** The parts that a stress suite watches, or swaps for broken ones. */
export interface Seams {
  instantiate?: Instantiate;
  observer?: LockObserver;
  guard?(boundary: Guard): Guard;
  scratch?(own: number): number;
}

export function createShared(module: WebAssembly.Module, settings: Settings, maxBytes: number): Shared {
  return { layout: LAYOUT, identity: randomUUID(), module, memory: createMemory(maxBytes), maxBytes, settings };
}

/** A thread has one attachment to an index, however many handles. So it knows what it holds, and never waits for itself. */
const attachments = new Map<string, WeakRef<Attachment>>();
const forgotten = new FinalizationRegistry((identity: string) => {
  if (attachments.get(identity)?.deref() === undefined) attachments.delete(identity);
});

/** One thread's part in an index: its seat, its scratch, and which locks it holds. */
export class Attachment {
  readonly seats: Seats;
  readonly graph: Graph;
  readonly #shared: Shared;
  readonly #guard: Guard;
  /** How many views and filters the running code is inside. */
  #readDepth = 0;
  #isWriting = false;

  constructor(shared: Shared, seams: Seams = {}) {
    const { module, memory, maxBytes, settings } = shared;
    const heap = new Heap(memory, maxBytes);
    const core = (seams.instantiate ?? instantiate)(module, memory, { allocate: (bytes) => heap.allocate(bytes) });
    heap.startAt(core.HEAP_START.value);
    const { dimensions, metric, storage, m, efConstruction, seed } = settings;
    core.configure(dimensions, metric === "dot", storage === "int8", m, efConstruction, seed, maxBytes);

    this.#shared = shared;
    this.seats = new Seats(heap);
    const scratch = this.seats.scratch(core.placeScratch(0));
    core.placeScratch(seams.scratch?.(scratch) ?? scratch);
    this.graph = new Graph(core, heap.words.buffer, settings);
    const boundary = new Boundary(this.seats, this.graph, seams.observer);
    this.#guard = seams.guard?.(boundary) ?? boundary;
  }

  static to(handle: unknown): Attachment {
    const shared = handle as Shared | null;
    if (!(shared?.memory instanceof WebAssembly.Memory)) {
      throw invalidValue(
        "invalid_handle",
        "The handle",
        "what share() returned, in this process and not through JSON",
        handle,
      );
    }
    if (shared.layout !== LAYOUT) {
      throw new NoclobberError(
        "unsupported_version",
        "The handle is from another version of @noclobber/vector-index. Use one version in all threads.",
      );
    }
    const attachment = attachments.get(shared.identity)?.deref() ?? new Attachment(shared);
    attachment.share();
    return attachment;
  }

  share(): Shared {
    const { identity, settings } = this.#shared;
    this.seats.startPulse();
    if (attachments.get(identity)?.deref() !== this) {
      attachments.set(identity, new WeakRef(this));
      forgotten.register(this, identity);
    }
    return { ...this.#shared, settings: { ...settings } };
  }

  /** Runs `section` while the published side stands still. */
  read<T>(timeout: number, section: () => T): T {
    // Only a thread in turn publishes. And to queue again inside a view would be to wait for a writer that waits for us.
    const isHeld = this.#readDepth > 0 || this.#isWriting;
    this.#readDepth++;
    try {
      return isHeld ? section() : this.#guard.shared(timeout, section);
    } finally {
      this.#readDepth--;
    }
  }

  /** The same for a long read of our own. It holds up writers, but no reader queues behind them meanwhile. */
  readAtLength<T>(timeout: number, section: () => T): T {
    return this.#readDepth > 0 || this.#isWriting ? section() : this.#guard.inTurn(timeout, section);
  }

  refuseInView(): void {
    if (this.#readDepth === 0) return;
    throw new NoclobberError(
      "write_in_view",
      "The index cannot be written inside view() or a filter. Write after it returns.",
    );
  }

  /** Throws unless the running code may start a write. */
  checkMayWrite(): void {
    this.refuseInView();
    if (!this.#isWriting) return;
    throw new NoclobberError(
      "nested_write",
      "Inside maintain(), write through the callback's argument, not the index.",
    );
  }

  /** Lets `section` change the draft, and publishes that unless it throws. */
  write<T>(timeout: number, section: () => T): T {
    this.checkMayWrite();
    this.#isWriting = true;
    try {
      return this.#guard.inTurn(timeout, () => {
        const value = section();
        if (this.graph.isDirty) this.#guard.exclusive(timeout, () => this.graph.publish(false));
        return value;
      });
    } finally {
      this.#isWriting = false;
    }
  }
}
