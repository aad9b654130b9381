/** The longest op, which in JSON Lines is the longest line. An op is held in memory whole while it is parsed. */
export const MAX_OP_CHARS = 16 * 2 ** 20;

/** The deepest nesting of JSON. A real op nests three deep, so far deeper input is damaged or hostile. */
export const MAX_NESTING = 256;

/** The largest trace. The distinct values of a `paper` trace stay in memory, so its text must fit in the heap. */
export const MAX_TRACE_CHARS = 2 * 2 ** 30;

/** The most ops, and the most distinct keys, tools or values. It keeps a check within Node's default heap. */
export const MAX_NAMES = 10_000_000;

/** The most items in all the lists of all the ops, which keeps the conflict graph within 32-bit offsets. */
export const MAX_LIST_ENTRIES = 100_000_000;

/** Findings can be quadratic in number, and nobody reads more than this. */
export const DEFAULT_MAX_FINDINGS = 1000;

/** How many ops a monitor looks back. This is far more than any agent system runs at once, yet only a few megabytes. */
export const DEFAULT_HORIZON = 10_000;

/** A picture can show every op of a trace this small. */
export const MAX_PICTURED_OPS = 300;

/** The longest OTLP request or Langfuse trace. It is parsed whole, which takes several times its size in memory. */
export const MAX_SPAN_DOCUMENT_CHARS = 128 * 2 ** 20;

/** The most spans. A summary of each is kept until all are read, and this many fit in Node's default heap. */
export const MAX_SPANS = 1_000_000;

/** How many ancestors of a tool call are searched for its agent. It also ends a walk through parents in a loop. */
export const MAX_SPAN_DEPTH = 256;

/** How many of an agent's latest reads of other keys join the op of each write. It keeps the ops' total size linear. */
export const MAX_CONTEXT_READS = 256;

/** How many single reads all range reads together are expanded into. Unbounded, that can be quadratic in the ops. */
export const MAX_RANGE_READS = 5_000_000;
