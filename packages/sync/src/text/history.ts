// The texts that sync has replaced on one side since a file's last edit there. A program that read one of them may
// still save an edit of it. The state stores a history as JSON.

export interface History {
  /** The texts that the file has held, oldest first. The last is the one that sync left there. */
  readonly texts: readonly string[];
  /** The lines whose removal or return sync has already undone once. */
  readonly repairedLines: readonly string[];
}

/** These bound one file's history. Its last two texts are kept whatever their length. */
const MAX_TEXTS = 50;
const MAX_CHARS = 4 * 2 ** 20;

/** The history once sync has put `after` in the place of `before`, which is null if the name was empty. */
export function historyAfterReplacement(history: History | null, before: string | null, after: string): History | null {
  const isUnedited = history !== null && (before === null || before === history.texts.at(-1));
  if (isUnedited) return { ...history, texts: trimToLimits([...history.texts, after]) };
  return before === null ? null : { texts: [before, after], repairedLines: [] };
}

/**
 * Drops texts from the second on. The oldest stays, since a program that read just after its own save holds that one.
 */
function trimToLimits(texts: string[]): string[] {
  let chars = texts.reduce((sum, text) => sum + text.length, 0);
  while (texts.length > 2 && (texts.length > MAX_TEXTS || chars > MAX_CHARS)) {
    const [dropped = ""] = texts.splice(1, 1);
    chars -= dropped.length;
  }
  return texts;
}
