// Two sessions of Claude Code, of which the second overwrites a line that the first wrote.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { write } from "@noclobber-tooling/testing";

/** A transcript with one tool call and its result. */
function saveTranscript({ home, project }, sessionId, timestamp, call, result) {
  const id = `toolu_${sessionId}`;
  const common = { cwd: project, sessionId, timestamp };
  const records = [
    { ...common, type: "assistant", message: { content: [{ type: "tool_use", id, ...call }] } },
    {
      ...common,
      type: "user",
      message: { content: [{ type: "tool_result", tool_use_id: id, content: "" }] },
      toolUseResult: result,
    },
  ];
  const lines = records.map((record) => `${JSON.stringify(record)}\n`);
  write(home, { [`.claude/projects/project/${sessionId}.jsonl`]: lines.join("") });
}

export function setUp(machine) {
  execFileSync("git", ["init", "--quiet"], { cwd: machine.project });
  const content = "- [ ] rotate the key\n";
  saveTranscript(
    machine,
    "01a2b3d7-417e-7370-a84c-93da185fab39",
    "2026-03-01T14:31:02.000Z",
    { name: "Write", input: { file_path: join(machine.project, "TODO.md"), content } },
    { type: "create", content, originalFile: null },
  );
  const command = "echo '- [ ] add a login page' > TODO.md";
  execFileSync("sh", ["-c", command], { cwd: machine.project });
  saveTranscript(
    machine,
    "118af666-e5ef-4d06-8d9f-7ddfb0c24786",
    "2026-03-01T14:32:39.000Z",
    { name: "Bash", input: { command } },
    {},
  );
}
