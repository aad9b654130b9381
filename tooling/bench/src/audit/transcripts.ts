// Makes up the transcripts of a busy project: Claude Code, Codex and Gemini CLI sessions, three at a time.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const CALLS_PER_SESSION = 150;
const FILES_PER_SESSION = 8;
const LINES_PER_FILE = 200;
/** One round of sessions in this many ends with a stale write. */
const ROUNDS_PER_LOSS = 5;
const PROSE = "The next step is to look at how this function handles its arguments, and then to run the tests. ".repeat(
  4,
);
const TEST_OUTPUT = Array.from(
  { length: 40 },
  (_, index) => ` ✓ src/module${index}.test.ts (12 tests) ${index}ms\n`,
).join("");

type Action =
  | { readonly kind: "read"; readonly path: string; readonly text: string }
  | { readonly kind: "write"; readonly path: string; readonly before: string; readonly text: string }
  | {
      readonly kind: "edit";
      readonly path: string;
      readonly before: string;
      readonly old: string;
      readonly line: string;
    }
  | { readonly kind: "command"; readonly command: string; readonly output: string };

/** How one client writes its transcripts. */
interface Format {
  file(session: string): string;
  head(session: string, cwd: string, timestamp: string): object;
  records(action: Action, context: { session: string; cwd: string; id: string; timestamp: string }): object[];
}

const claude: Format = {
  file: (session) => `.claude/projects/project/${session}.jsonl`,
  head: (sessionId, cwd, timestamp) => ({ type: "user", sessionId, cwd, timestamp, message: { content: PROSE } }),
  records(action, { session, cwd, id, timestamp }) {
    const common = {
      parentUuid: id,
      isSidechain: false,
      uuid: id,
      timestamp,
      cwd,
      sessionId: session,
      version: "2.1.358",
      gitBranch: "main",
    };
    const usage = { input_tokens: 3, cache_read_input_tokens: 90_000, output_tokens: 200, service_tier: "standard" };
    const assistantMessage = (block: object): object => ({
      ...common,
      type: "assistant",
      message: { id, role: "assistant", content: [block], usage },
    });
    const call = (name: string, input: object, content: string, toolUseResult: object): object[] => [
      assistantMessage({ type: "text", text: PROSE }),
      assistantMessage({ type: "tool_use", id, name, input }),
      {
        ...common,
        type: "user",
        message: { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
        toolUseResult,
      },
    ];
    if (action.kind === "command")
      return call("Bash", { command: action.command }, action.output, { stdout: action.output });
    const file_path = action.path;
    if (action.kind === "edit")
      return call("Edit", { file_path, old_string: action.old, new_string: action.old + action.line }, "Updated.", {
        originalFile: action.before,
      });
    const content = action.text;
    if (action.kind === "write")
      return call("Write", { file_path, content }, "Updated.", {
        type: "update",
        content,
        originalFile: action.before,
      });
    const lines = content.split("\n");
    const file = { content, startLine: 1, numLines: lines.length, totalLines: lines.length };
    return call("Read", { file_path }, lines.map((line, index) => `${index + 1}\t${line}`).join("\n"), {
      type: "text",
      file,
    });
  },
};

const codex: Format = {
  file: (session) => `.codex/sessions/2026/01/01/rollout-${session}.jsonl`,
  head: (id, cwd, timestamp) => ({ timestamp, type: "session_meta", payload: { id, cwd, history_mode: "paginated" } }),
  records(action, { session, cwd, id, timestamp }) {
    const record = (type: string, payload: object): object => ({ timestamp, type, payload });
    const call = (input: string, item: object, output: string): object[] => [
      record("response_item", { type: "message", role: "assistant", content: [{ type: "output_text", text: PROSE }] }),
      record("response_item", { type: "custom_tool_call", call_id: id, name: "exec", input }),
      record("event_msg", {
        type: "item_completed",
        thread_id: session,
        turn_id: session,
        item: { id, status: "completed", ...item },
      }),
      record("response_item", { type: "custom_tool_call_output", call_id: id, output }),
      record("event_msg", {
        type: "token_count",
        info: { total_token_usage: { input_tokens: 90_000, output_tokens: 200 } },
      }),
    ];
    const run = (command: string, output: string): object[] =>
      call(
        command,
        {
          type: "CommandExecution",
          command: ["/bin/bash", "-lc", command],
          cwd: `file://${cwd}`,
          aggregated_output: output,
          exit_code: 0,
        },
        output,
      );
    const patch = (path: string, text: string, change: object): object[] =>
      call(text, { type: "FileChange", changes: { [path]: change } }, "{}");
    if (action.kind === "command") return run(action.command, action.output);
    if (action.kind === "read") return run(`sed -n '1,400p' ${action.path}`, action.text);
    if (action.kind === "write") return patch(action.path, action.text, { type: "add", content: action.text });
    const unified_diff = `@@ -1 +1,2 @@\n ${action.old}+${action.line}`;
    return patch(action.path, unified_diff, { type: "update", unified_diff });
  },
};

const gemini: Format = {
  file: (session) => `.gemini/tmp/project/chats/session-${session}.jsonl`,
  head: (sessionId, _cwd, startTime) => ({ sessionId, startTime }),
  records(action, { id, timestamp }) {
    const message = { id, timestamp, type: "gemini", content: PROSE };
    const call = (name: string, args: object, output: string, resultDisplay: object = {}): object[] => {
      const result = [{ functionResponse: { id, name, response: { output } } }];
      return [
        message,
        { ...message, toolCalls: [{ id, name, args, timestamp, status: "scheduled" }] },
        { ...message, toolCalls: [{ id, name, args, timestamp, status: "success", result, resultDisplay }] },
        { id: `${id}-result`, timestamp, type: "user", content: result },
        { $set: { lastUpdated: timestamp } },
      ];
    };
    if (action.kind === "command")
      return call("run_shell_command", { command: action.command }, `Output: ${action.output}`);
    const file_path = action.path;
    if (action.kind === "read") return call("read_file", { file_path }, action.text);
    const originalContent = action.before;
    if (action.kind === "write")
      return call("write_file", { file_path, content: action.text }, "Done.", {
        originalContent,
        newContent: action.text,
      });
    const new_string = action.old + action.line;
    const newContent = originalContent.replace(action.old, new_string);
    return call("replace", { file_path, old_string: action.old, new_string }, "Done.", { originalContent, newContent });
  },
};

const FORMATS = [claude, codex, gemini];

export interface TranscriptSet {
  readonly paths: readonly string[];
  readonly bytes: number;
  readonly losses: number;
}

/** Each round's three sessions share eight new files, so the number of files grows with the transcripts. */
export function writeTranscripts(home: string, cwd: string, wantedBytes: number): TranscriptSet {
  const save = (name: string, text: string): string => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
    return join(home, name);
  };
  save(".gemini/tmp/project/.project_root", cwd);
  const written = { paths: [] as string[], bytes: 0, losses: 0 };
  for (let round = 0; written.bytes < wantedBytes; round++) {
    const endsInLoss = round % ROUNDS_PER_LOSS === 0;
    for (const { name, text } of playRound(round, cwd, endsInLoss)) {
      written.paths.push(save(name, text));
      written.bytes += Buffer.byteLength(text);
    }
    if (endsInLoss) written.losses++;
  }
  return written;
}

function playRound(round: number, cwd: string, endsInLoss: boolean): { name: string; text: string }[] {
  let now = Date.parse("2026-01-01T00:00:00Z") + round * 3_600_000;
  const sessions = FORMATS.map((format, index) => {
    const session = `00000000-0000-4000-8000-${String(round * FORMATS.length + index).padStart(12, "0")}`;
    return { format, session, records: [format.head(session, cwd, new Date(now).toISOString())] };
  });
  const sourceLine = (name: string): string => `  const value${name} = compute("${round}", options);\n`;
  const files = Array.from({ length: FILES_PER_SESSION }, (_, file) => ({
    path: join(cwd, `src/feature${round}/file${file}.ts`),
    text: Array.from({ length: LINES_PER_FILE }, (_, line) => sourceLine(`${file}_${line}`)).join(""),
  }));
  const addAction = (sessionIndex: number, action: Action): void => {
    const { format, session, records } = sessions[sessionIndex] as (typeof sessions)[number];
    now += 1000;
    records.push(
      ...format.records(action, {
        session,
        cwd,
        id: `call_${now.toString(16).padStart(24, "0")}`,
        timestamp: new Date(now).toISOString(),
      }),
    );
  };
  const fileAt = (index: number): (typeof files)[number] => files[index % files.length] as (typeof files)[number];
  const edit = (sessionIndex: number, index: number): void => {
    const file = fileAt(index);
    const old = sourceLine(`${index % files.length}_${(index * 37) % LINES_PER_FILE}`);
    const line = sourceLine(`Added${now}`);
    addAction(sessionIndex, { kind: "edit", path: file.path, before: file.text, old, line });
    file.text = file.text.replace(old, old + line);
  };

  // In each ten calls: three reads, three edits, three commands and one whole write.
  for (let turn = 0; turn < CALLS_PER_SESSION / 10; turn++) {
    for (const sessionIndex of sessions.keys()) {
      for (let offset = 0; offset < 3; offset++) addAction(sessionIndex, { kind: "read", ...fileAt(turn + offset) });
      for (let offset = 0; offset < 3; offset++) edit(sessionIndex, turn + offset);
      for (const command of [
        "npm test 2>&1 | tail -40",
        `rg -n "value${turn}" src`,
        "git status --short && git diff --stat",
      ])
        addAction(sessionIndex, { kind: "command", command, output: TEST_OUTPUT });
      const file = fileAt(turn);
      const text = file.text + sourceLine(`Written${now}`);
      addAction(sessionIndex, { kind: "write", path: file.path, before: file.text, text });
      file.text = text;
    }
  }
  if (endsInLoss) {
    // The first session reads a file, the second edits it, and the first writes its stale copy back.
    const { path, text } = fileAt(0);
    addAction(0, { kind: "read", path, text });
    edit(1, 0);
    addAction(0, { kind: "write", path, before: fileAt(0).text, text });
  }
  return sessions.map(({ format, session, records }) => ({
    name: format.file(session),
    text: records.map((record) => `${JSON.stringify(record)}\n`).join(""),
  }));
}
