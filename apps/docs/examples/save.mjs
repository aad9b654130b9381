import { appendFileSync, writeFileSync } from "node:fs";

export default function save({ folder, point, acknowledge }) {
  writeFileSync(`${folder}/state.json`, "");
  point("truncated");
  appendFileSync(`${folder}/state.json`, "[1]");
  acknowledge(1);
}
