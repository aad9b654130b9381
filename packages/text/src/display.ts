// Shows users' text in messages, commands and terminals.
const MAX_SHOWN_CHARS = 80;

/** Text, cut short enough to stand in a sentence. */
export function truncate(text: string, length: number = MAX_SHOWN_CHARS): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** A name or a key, shortened and in quotes. */
export function quote(text: string): string {
  return JSON.stringify(truncate(text));
}

/** A word of a command, quoted if a POSIX shell would otherwise split or expand it. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A number with its noun: "1 op", "2,000 ops". */
export function pluralize(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Text with its control and direction characters spelled out, so that it cannot steer a terminal or reorder a line. */
export function escapeControls(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
