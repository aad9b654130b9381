// Two sessions of Claude Code under the installed hooks. One is refused as guard.md shows, and then loses a line through a script.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { write } from "@noclobber-tooling/testing";
import { expect } from "vitest";
import { blocksOf } from "../blocks.ts";
import { outputPattern } from "../shell.ts";

export async function setUp({ home, project, env, run }) {
  write(home, { ".claude/": "" });
  write(project, { "TODO.md": "# To do\n" });
  await run("git init && git add . && git -c user.name=test -c user.email=test@localhost commit -m start");
  await run("noclobber guard install");
  const { hooks } = JSON.parse(readFileSync(join(project, ".claude/settings.local.json"), "utf8"));
  const runHook = (hook_event_name, call) =>
    execFileSync("sh", ["-c", hooks[hook_event_name][0].hooks[0].command], {
      input: JSON.stringify({ hook_event_name, cwd: project, ...call }),
      env,
      encoding: "utf8",
    });
  const writeCall = (session_id, content) => ({
    session_id,
    tool_name: "Write",
    tool_input: { file_path: "TODO.md", content },
  });
  const perform = (call, text) => {
    runHook("PreToolUse", call);
    write(project, { "TODO.md": text });
    runHook("PostToolUse", call);
  };

  const added = "# To do\n- [ ] Rate-limit the login route\n";
  perform(writeCall("d5378d69", added), added);

  const refusal = JSON.parse(runHook("PreToolUse", writeCall("e949b373", "# Tasks\n")));
  const shown = blocksOf("apps/docs/pages/guard.md").find(({ code }) => code.startsWith("noclobber refused"));
  expect(refusal.hookSpecificOutput.permissionDecisionReason).toMatch(outputPattern(shown.code));

  perform({ session_id: "e949b373", tool_name: "Bash", tool_input: { command: "./tidy" } }, "# To do\n");
  await run("noclobber guard uninstall");
}
