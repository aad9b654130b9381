// What the user is working on: a trace, its mapping and the gate's thresholds. Nothing that they brought is lost to
// a reload or replaced for good. The state is always in a link, and undo is a stack of earlier links.
import { errorMessage } from "@noclobber/errors";
import { shallowReactive } from "vue";
import { loadFromTab, saveInTab } from "../tab-storage.js";
import { Address } from "./address.js";
import type { Mapping } from "./check.js";
import { FIRST_EXAMPLE, findExampleName } from "./examples.js";
import { DEFAULT_THRESHOLDS, type Link, type LinkedTrace, MAX_LINKED_CHARS, type Thresholds } from "./link.js";
import { NO_MAPPING } from "./mapping.js";
import { readFiles, type Trace } from "./trace.js";
import { createTraceId, loadTrace, saveTrace } from "./trace-store.js";

const HISTORY_KEY = "noclobber:anomalies:history";
const MAX_UNDOS = 10;

const NOT_IN_LINK =
  "This link does not carry its trace, which was too large, and this browser has no copy. Ask for the trace's file, and drop it here.";
const CUT_SHORT =
  "This link was cut short, and holds only a part of its trace. Ask for the trace's file, and drop it here.";

type Snapshot = Pick<Link, "trace" | "mapping">;

export interface WorkspaceState {
  trace: Trace;
  mapping: Mapping;
  thresholds: Thresholds;
  /** Where the trace would come from after a reload. */
  keptIn: "link" | "browser_soon" | "browser" | "nowhere";
  /** Whether another trace is on its way, so that nothing should be said about this one. */
  isLoading: boolean;
  /** Why the trace that the user asked for is not here, or null. */
  problem: string | null;
  undos: readonly Snapshot[];
  redos: readonly Snapshot[];
}

export class Workspace {
  readonly state = shallowReactive<WorkspaceState>({
    trace: FIRST_EXAMPLE,
    mapping: NO_MAPPING,
    thresholds: DEFAULT_THRESHOLDS,
    keptIn: "link",
    isLoading: false,
    problem: null,
    ...loadFromTab(HISTORY_KEY, { undos: [], redos: [] }),
  });
  readonly #address = new Address();
  #linkedTrace: LinkedTrace = { kind: "text", text: FIRST_EXAMPLE };
  /** The id under which the text that is being typed is stored, so that each key press does not store a new trace. */
  #draftId: string | undefined;
  /** Counts the changes of trace. What was started for an earlier trace drops its result. */
  #generation = 0;
  /** Whether the trace was last changed by a slider. One undo takes back a whole run of such moves. */
  #wasMoved = false;

  constructor() {
    const link = this.#address.readAtStart();
    if (link !== null) void this.#open(link);
    addEventListener("hashchange", this.#followAddress);
  }

  close(): void {
    this.#generation++;
    this.#address.cancelWrite();
    removeEventListener("hashchange", this.#followAddress);
  }

  /** The user typed in the box. If it was empty because files were being checked, those can be brought back. */
  edit(text: string): void {
    if (typeof this.state.trace !== "string") this.#pushUndo();
    this.#draftId ??= createTraceId();
    this.#setTrace(text, this.#draftId);
  }

  /** A slider rewrote the trace. */
  move(text: string): void {
    if (!this.#wasMoved) this.#pushUndo();
    this.edit(text);
    this.#wasMoved = true;
  }

  replace(trace: Trace, mapping: Mapping = this.state.mapping): void {
    this.#pushUndo();
    this.state.mapping = mapping;
    this.#setTrace(trace, createTraceId());
  }

  async openFiles(files: readonly File[]): Promise<void> {
    const generation = this.#startLoading();
    try {
      const trace = await readFiles(files);
      if (generation === this.#generation) this.replace(trace);
    } catch (error) {
      if (generation !== this.#generation) return;
      this.replace("");
      this.state.problem = errorMessage(error);
    }
  }

  setMapping(mapping: Mapping): void {
    this.state.mapping = mapping;
    this.#writeAddress();
  }

  setThresholds(changes: Partial<Thresholds>): void {
    this.state.thresholds = { ...this.state.thresholds, ...changes };
    this.#writeAddress();
  }

  undo(): void {
    const { undos, redos, thresholds } = this.state;
    const snapshot = undos.at(-1);
    if (snapshot === undefined) return;
    this.#setHistory(undos.slice(0, -1), [...redos, this.#snapshot()]);
    void this.#open({ ...snapshot, thresholds });
  }

  redo(): void {
    const { undos, redos, thresholds } = this.state;
    const snapshot = redos.at(-1);
    if (snapshot === undefined) return;
    this.#setHistory([...undos, this.#snapshot()], redos.slice(0, -1));
    void this.#open({ ...snapshot, thresholds });
  }

  readonly #followAddress = (): void => {
    const link = this.#address.isOnPlayground() ? this.#address.read() : null;
    if (link === null) return;
    if (JSON.stringify(link.trace) !== JSON.stringify(this.#linkedTrace)) this.#pushUndo();
    void this.#open(link);
  };

  async #open({ trace: linkedTrace, mapping, thresholds }: Link): Promise<void> {
    const generation = this.#startLoading();
    this.#linkedTrace = linkedTrace;
    this.#draftId = undefined;
    this.#wasMoved = false;
    Object.assign(this.state, { mapping, thresholds });
    // The address of a link that was cut short stays as it is, so that a reload still says what is wrong with it.
    if (linkedTrace.kind === "cut_short") this.#address.cancelWrite();
    else this.#writeAddress();

    let trace: Trace | undefined;
    if (linkedTrace.kind === "text") trace = linkedTrace.text;
    if (linkedTrace.kind === "stored") trace = await loadTrace(linkedTrace.id);
    if (generation !== this.#generation) return;
    const whyMissing = linkedTrace.kind === "cut_short" ? CUT_SHORT : NOT_IN_LINK;
    this.state.trace = trace ?? "";
    this.state.problem = trace === undefined ? whyMissing : null;
    this.state.isLoading = false;
    this.state.keptIn = "link";
    if (linkedTrace.kind === "stored" && trace !== undefined) await this.#store(linkedTrace.id, trace);
  }

  #startLoading(): number {
    this.state.isLoading = true;
    return ++this.#generation;
  }

  /** `id` is what the trace is stored under, if it is too large for a link. */
  #setTrace(trace: Trace, id: string): void {
    this.#generation++;
    this.#wasMoved = false;
    this.state.trace = trace;
    this.state.problem = null;
    this.state.isLoading = false;
    if (typeof trace === "string" && trace.length <= MAX_LINKED_CHARS) {
      this.#linkedTrace = { kind: "text", text: trace };
      this.state.keptIn = "link";
    } else {
      this.#linkedTrace = { kind: "stored", id };
      void this.#store(id, trace);
    }
    this.#writeAddress();
  }

  async #store(id: string, trace: Trace): Promise<void> {
    const generation = this.#generation;
    this.state.keptIn = "browser_soon";
    const isStored = await saveTrace(id, trace);
    if (generation === this.#generation) this.state.keptIn = isStored ? "browser" : "nowhere";
  }

  #snapshot(): Snapshot {
    return { trace: this.#linkedTrace, mapping: this.state.mapping };
  }

  #writeAddress(): void {
    this.#address.write({ ...this.#snapshot(), thresholds: this.state.thresholds });
  }

  /** An empty box, or an example as it comes, is not worth an undo: it would only bury the user's own trace. */
  #pushUndo(): void {
    const { trace, undos } = this.state;
    this.#draftId = undefined;
    if (trace === "" || findExampleName(trace) !== undefined) return;
    this.#setHistory([...undos, this.#snapshot()].slice(-MAX_UNDOS), []);
  }

  #setHistory(undos: readonly Snapshot[], redos: readonly Snapshot[]): void {
    this.state.undos = undos;
    this.state.redos = redos;
    saveInTab(HISTORY_KEY, { undos, redos });
  }
}
