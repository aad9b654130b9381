// A project in which Claude Code has worked, and has lost nothing.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setUp as setUpLoss } from "./audit.ts";

export function setUp(machine) {
  setUpLoss(machine);
  rmSync(join(machine.home, ".claude/projects/project/118af666-e5ef-4d06-8d9f-7ddfb0c24786.jsonl"));
}
