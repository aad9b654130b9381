// A thread's connection to a shared index. All of the public API's reads and writes go through it.
import { randomUUID } from "node:crypto";
import { Boundary, type Guard, type LockObserver } from "./boundary.js";
import { invalidValue, NoclobberError } from "./errors.js";
import { Graph } from "./graph.js";
import { createMemory, Heap } from "./heap.js";
import type { Settings } from "./settings.js";
import { ThreadTable } from "./thread-table.js";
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
  /** Makes the thread's instance of the WASM module. */
  instantiate?: Instantiate;
  observer?: LockObserver;
  /** Replaces the locks. */
  guard?(boundary: Guard): Guard;
  /** Given the address of the thread's own scratch, returns the address to use. */
  scratch?(own: number): number;
}

export function createShared(module: WebAssembly.Module, settings: Settings, maxBytes: number): Shared {
  return { layout: LAYOUT, identity: randomUUID(), module, memory: createMemory(maxBytes), maxBytes, settings };
}

/**
 * A thread has one attachment to an index, however many handles it attaches. So the attachment knows which locks the
 * thread holds, and the thread never waits for itself.
 */
const attachments = new Map<string, WeakRef<Attachment>>();
const attachmentFinalizer = new FinalizationRegistry((identity: string) => {
  if (attachments.get(identity)?.deref() === undefined) attachments.delete(identity);
});

/** One thread's part in an index: its entry in the thread table, its scratch, and which locks it holds. */
export class Attachment {
  readonly threads: ThreadTable;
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
    this.threads = new ThreadTable(heap);
    // Laying the scratch out at address 0 gives its size.
    const scratch = this.threads.scratchAddress(core.placeScratch(0));
    core.placeScratch(seams.scratch?.(scratch) ?? scratch);
    this.graph = new Graph(core, heap.words.buffer, settings);
    const boundary = new Boundary(this.threads, this.graph, seams.observer);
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
    this.threads.startLiveness();
    if (attachments.get(identity)?.deref() !== this) {
      attachments.set(identity, new WeakRef(this));
      attachmentFinalizer.register(this, identity);
    }
    return { ...this.#shared, settings: { ...settings } };
  }

  /** Runs `section` while the published side cannot change. */
  read<T>(timeout: number, section: () => T): T {
    // The writer needs no read lock, since only it can publish. A nested read must not take the lock again: it could
    // queue behind a writer that is waiting for the outer read.
    const isLocked = this.#readDepth > 0 || this.#isWriting;
    this.#readDepth++;
    try {
      return isLocked ? section() : this.#guard.shared(timeout, section);
    } finally {
      this.#readDepth--;
    }
  }

  /**
   * Runs a long read under the writer lock, in place of the read lock. That holds up writers too, but before they close
   * the gate, so no reader queues behind them.
   */
  readInTurn<T>(timeout: number, section: () => T): T {
    return this.#readDepth > 0 || this.#isWriting ? section() : this.#guard.inTurn(timeout, section);
  }

  checkNotInView(): void {
    if (this.#readDepth === 0) return;
    throw new NoclobberError(
      "write_in_view",
      "The index cannot be written inside view() or a filter. Write after it returns.",
    );
  }

  /** Throws unless the running code may start a write. */
  checkMayWrite(): void {
    this.checkNotInView();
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
