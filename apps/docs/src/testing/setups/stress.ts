import { cpSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "@noclobber-tooling/testing";

export function setUp({ project }) {
  cpSync(join(ROOT, "apps/docs/examples/counter.mjs"), join(project, "counter.mjs"));
}
