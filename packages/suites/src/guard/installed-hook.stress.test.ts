import { fileURLToPath } from "node:url";
import { formatResult } from "@noclobber/stress";
import { expect, test } from "vitest";
// The agents and their hooks are other processes, which run the built files.
import { runInProcesses } from "../../dist/guard/processes.js";

const installedHook = fileURLToPath(new URL("../../../../apps/cli/dist/noclobber-hook.cjs", import.meta.url));

test.runIf(process.env.LONG_TESTS)(
  "eight processes keep all 800 changes with one process of the installed hook for each call",
  async () => {
    const kills = ["after a read", "before a write", "after a write"];
    const result = await runInProcesses({ flaw: "none", changes: 100, kills, installedHook }, {});
    expect(result.verdict, formatResult(result)).toBe("passed");
  },
  30 * 60_000,
);
