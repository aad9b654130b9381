// A file's token on a folder side: its size, times and inode. They are packed as bytes, since formatting the numbers as
// text would take longer than the `lstat`.
import type { Stats } from "node:fs";

export type TokenFields = Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "ino">;

const numbers = new Float64Array(4);
const packed = Buffer.from(numbers.buffer);

export function encodeToken({ size, mtimeMs, ctimeMs, ino }: TokenFields): string {
  numbers[0] = size;
  numbers[1] = mtimeMs;
  numbers[2] = ctimeMs;
  numbers[3] = ino;
  return packed.toString("base64");
}

export function decodeToken(token: string): TokenFields {
  packed.write(token, "base64");
  const [size = 0, mtimeMs = 0, ctimeMs = 0, ino = 0] = numbers;
  return { size, mtimeMs, ctimeMs, ino };
}
