import { isUtf8 } from "node:buffer";

/** Decodes UTF-8 text, or returns null for anything else. A BOM is kept, so the text encodes to the same bytes. */
export function decodeText(bytes: Buffer): string | null {
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : null;
}
