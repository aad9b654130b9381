// Work for crash runs: each saves a growing list, and acknowledges every entry.
import { appendFileSync, existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export default function save({ folder, data, point, acknowledge }) {
  const path = join(folder, "list.json");
  const target = data.inPlace ? path : `${path}.new`;
  const list = [];
  for (const entry of [1, 2, 3]) {
    list.push(entry);
    if (data.acknowledgesEarly) acknowledge(entry);
    writeFileSync(target, "");
    point("opened");
    appendFileSync(target, JSON.stringify(list));
    point("written");
    renameSync(target, path);
    if (!data.acknowledgesEarly) acknowledge(entry);
  }
}

/** Has no point inside its two-part write. With a file `stall` in its folder, it stays between the parts. */
export function tear({ folder, point }) {
  const path = join(folder, "list.json");
  point("before");
  writeFileSync(path, "[");
  if (existsSync(join(folder, "stall"))) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  appendFileSync(path, "]");
}

export const pointless = () => {};
export const fail = () => Promise.reject(new RangeError("boom"));
export const hang = () => new Promise(() => {});
