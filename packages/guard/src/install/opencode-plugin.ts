/** The first line of the plugin, by which `uninstall` knows that the file is ours. */
const PLUGIN_HEADER = "// Written by noclobber guard install. Remove it with noclobber guard uninstall.";

/** The source of the plugin that passes opencode's hooks to the guard, which runs in a process of its own. */
export function opencodePlugin(argv: readonly string[]): string {
  return `${PLUGIN_HEADER}
import { execFile } from "node:child_process";

const COMMAND = ${JSON.stringify(argv)};
const TOOLS = ["read", "write", "edit", "apply_patch", "bash"];
// The plugin may be installed for both the project and the user. Each call is checked once.
const handled = (globalThis.noclobberHandled ??= new WeakSet());

export const Noclobber = async ({ directory }) => {
  const ask = (hook, input, output) =>
    new Promise((resolve) => {
      if (handled.has(input)) return resolve({});
      handled.add(input);
      const options = { timeout: 30000, maxBuffer: 2 ** 26 };
      const child = execFile(COMMAND[0], COMMAND.slice(1), options, (error, stdout) => {
        if (error) resolve({ notice: "noclobber did not check this call: its hook failed. Run noclobber guard status." });
        else resolve(stdout.startsWith("{") ? JSON.parse(stdout) : {});
      });
      child.stdin.on("error", () => {}).end(JSON.stringify({ hook, input, output, directory }));
    });
  const earlyNotices = new Map();
  return {
    "tool.execute.before": async (input, output) => {
      if (!TOOLS.includes(input.tool) || input.tool === "read") return;
      const { refusal, merged, notice } = await ask("tool.execute.before", input, output);
      if (refusal !== undefined) throw new Error(refusal);
      if (merged !== undefined) output.args.content = merged;
      if (notice !== undefined) earlyNotices.set(input.callID, notice);
    },
    "tool.execute.after": async (input, output) => {
      if (!TOOLS.includes(input.tool)) return;
      const { notice, systemMessage } = await ask("tool.execute.after", input, output);
      for (const text of new Set([earlyNotices.get(input.callID), notice, systemMessage]))
        if (text !== undefined) output.output += "\\n\\n" + text;
      earlyNotices.delete(input.callID);
    },
    event: async (input) => {
      if (input.event.type === "session.idle") await ask("event", input);
    },
  };
};
`;
}

/** The command line in a plugin that we wrote. */
export function commandInPlugin(source: string): string[] | undefined {
  const json = /^const COMMAND = (\[.*\]);/m.exec(source)?.[1];
  return source.includes(PLUGIN_HEADER) && json !== undefined ? (JSON.parse(json) as string[]) : undefined;
}
