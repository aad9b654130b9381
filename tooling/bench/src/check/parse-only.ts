// The floor that `check` is measured against: it streams a file, parses each line, and keeps nothing.
import { createReadStream } from "node:fs";

let partialLine = "";
let op_count = 0;
for await (const chunk of createReadStream(process.argv[2] ?? "", { encoding: "utf8" })) {
  const lines = (partialLine + chunk).split("\n");
  partialLine = lines.pop() ?? "";
  for (const line of lines) if (JSON.parse(line)) op_count++;
}
console.log(JSON.stringify({ op_count }));
