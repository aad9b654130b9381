import { checkTraceSize } from "@noclobber/anomaly/internal";

/** One file of a run, or a paste that is too large for the text box. */
export interface TraceFile {
  readonly name: string;
  readonly bytes: Blob;
}

/** The text in the box, or files that are checked as one run and not shown. */
export type Trace = string | readonly TraceFile[];

/** A text box that holds more is slow to type in. */
export const MAX_TYPED_CHARS = 100_000;

export function traceSize(trace: Trace): number {
  return typeof trace === "string" ? trace.length : trace.reduce((sum, { bytes }) => sum + bytes.size, 0);
}

/** A browser refuses to read a chosen file once it has changed on disk, and a trace is read for every new policy. */
async function copyFile(file: File): Promise<TraceFile> {
  try {
    return { name: file.name, bytes: await new Response(file.stream()).blob() };
  } catch (cause) {
    throw new Error(`${file.name} could not be read. If it is a folder, choose the trace files in it.`, { cause });
  }
}

/** Reads the files that a user chose or dropped. One small file of text goes in the box, where it can be edited. */
export async function readFiles(chosen: readonly File[]): Promise<Trace> {
  checkTraceSize(chosen.reduce((sum, { size }) => sum + size, 0));
  const files = await Promise.all(chosen.map(copyFile));
  const [file] = files;
  if (file === undefined || files.length > 1 || file.bytes.size > MAX_TYPED_CHARS) return files;
  const text = await file.bytes.text();
  // Bytes that are not UTF-8 stay bytes, so that the checker can say so.
  return text.includes("\ufffd") ? files : text;
}
