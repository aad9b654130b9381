// Fast comparisons of lines. They run on every write in gigabytes of transcripts, so they make no strings.

const NEWLINE = 10;
const SPACE = 32;
const BYTE_ORDER_MARK = 0xfeff;
const FNV_OFFSET_BASIS = 0x811c9dc5;
const FNV_PRIME = 0x01000193;

/** A 32-bit FNV-1a hash of each line that is not blank, leaving out its white space. */
export function fingerprintsOf(text: string, start = 0, end: number = text.length): number[] {
  const fingerprints: number[] = [];
  let hash = 0;
  for (let index = start; index < end; index++) {
    const code = text.charCodeAt(index);
    if (code > SPACE) hash = Math.imul((hash || FNV_OFFSET_BASIS) ^ code, FNV_PRIME);
    else if (code === NEWLINE && hash !== 0) {
      fingerprints.push(hash);
      hash = 0;
    }
  }
  if (hash !== 0) fingerprints.push(hash);
  return fingerprints;
}

export function fingerprintOf(line: string): number {
  return fingerprintsOf(line)[0] ?? 0;
}

/** Comparing slices of this size is much faster than comparing characters. */
const BLOCK_CHARS = 256;

/** The fingerprints of the lines that two texts hold a different number of times. */
export function changedFingerprints(before: string, after: string): number[] {
  // The whole lines that both texts start and end with are skipped: `head` and `tail` characters of them.
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (
    head + BLOCK_CHARS <= shortest &&
    before.slice(head, head + BLOCK_CHARS) === after.slice(head, head + BLOCK_CHARS)
  )
    head += BLOCK_CHARS;
  head = head === 0 ? 0 : before.lastIndexOf("\n", head - 1) + 1;
  const blockBeforeTail = (text: string, tail: number): string =>
    text.slice(text.length - tail - BLOCK_CHARS, text.length - tail);
  let tail = 0;
  while (head + tail + BLOCK_CHARS <= shortest && blockBeforeTail(before, tail) === blockBeforeTail(after, tail))
    tail += BLOCK_CHARS;
  const lineEnd = before.indexOf("\n", before.length - tail);
  tail = lineEnd === -1 ? 0 : before.length - lineEnd;

  const added = fingerprintsOf(after, head, after.length - tail);
  const removed = fingerprintsOf(before, head, before.length - tail);
  if (removed.length === 0) return added;
  const gains = new Map<number, number>();
  for (const line of added) gains.set(line, (gains.get(line) ?? 0) + 1);
  for (const line of removed) gains.set(line, (gains.get(line) ?? 0) - 1);
  return [...gains.keys()].filter((line) => gains.get(line) !== 0);
}

/** The clients differ in whether they keep CRLF, a byte order mark and the last line's ending, so the audit keeps one form. */
export function normalizeText(text: string): string {
  const plain = withUnixEndings(text.charCodeAt(0) === BYTE_ORDER_MARK ? text.slice(1) : text);
  return plain === "" || plain.endsWith("\n") ? plain : `${plain}\n`;
}

export function withUnixEndings(text: string): string {
  return text.includes("\r") ? text.replaceAll("\r\n", "\n") : text;
}

/** Whether a line is blank or only code's punctuation, such as `});`, which says nothing about who wrote it. */
export function isTrivial(line: string): boolean {
  return /^[\s{}[\]();,]*$/.test(line);
}
