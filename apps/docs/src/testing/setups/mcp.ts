import { write } from "@noclobber-tooling/testing";

const RECORDS = [
  { type: "entity", name: "auth", entityType: "service", observations: ["Uses cookies"] },
  { type: "entity", name: "billing", entityType: "service", observations: [] },
  { type: "relation", from: "billing", to: "auth", relationType: "calls" },
];

/** The reader has used the reference server, with one file at home and another that is committed to the project. */
export function setUp({ home, project }) {
  const files = { "memory.jsonl": RECORDS.map((record) => JSON.stringify(record)).join("\n") };
  write(home, files);
  write(project, files);
}
