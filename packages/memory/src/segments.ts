// Escapes any text so that it can stand between the slashes of a key. The escapes are a stored format.

/** Escapes `%`, `/` and control characters as `%` and two hex digits, and half a surrogate pair as `%u` and four. */
export function toSegment(text: string): string {
  return text.replace(/[%/\p{Cc}\p{Cs}]/gu, (character) => {
    const digits = character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0");
    return digits.length > 2 ? `%u${digits}` : `%${digits}`;
  });
}

export function fromSegment(segment: string): string {
  return segment.replace(/%u([\dA-F]{4})|%([\dA-F]{2})/g, (_, long, short) =>
    String.fromCharCode(Number.parseInt(long ?? short, 16)),
  );
}
