import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { CLIENT_NAMES } from "../clients/client.js";
import { createProject } from "../testing/project.js";
import { install, readGuardStatus, uninstall } from "./install.js";

const CLAUDE = ".claude/settings.local.json";
const GEMINI = "../home/.gemini/settings.json";
const THEIR_HOOK = '{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "lint" }] }';

function setUp(files = {}, git = false) {
  const project = createProject({ ...files, "../it's a/noclobber-hook.cjs": "" }, { git });
  const hook = join(project.root, "../it's a/noclobber-hook.cjs");
  const options = { cwd: project.root, env: { HOME: project.home }, hook, merge: true, clients: ["claude"] };
  return { project, options };
}

const SETTINGS = {
  "an empty object": "{}\n",
  "a blank file": "\n",
  "one line": '{"model":"x"}',
  "a BOM, CRLF and tabs": '\uFEFF{\r\n\t"model": "x"\r\n}\r\n',
  comments: '// top\n{\n  "model": "x" // why\n  /* end */\n}\n',
  "other hooks": `{\n  "hooks": {\n    "PreToolUse": [\n      ${THEIR_HOOK} // mine\n    ]\n  }\n}\n`,
  "empty lists": '{ "hooks": { "Stop": [], "PreToolUse": [ ] } }',
  "only a comment in the object": "{\n  // nothing yet\n}\n",
  "a trailing comma": '{\n  "model": "x",\n}\n',
};

test.for(Object.keys(SETTINGS))("settings with %s survive installing twice, and come back exactly", (name) => {
  const { project, options } = setUp({ [CLAUDE]: SETTINGS[name] });
  install(options);
  const installed = project.text(CLAUDE);
  const errors = [];
  const { hooks, ...rest } = parse(installed.replace("\uFEFF", ""), errors, { allowTrailingComma: true });
  const { hooks: theirs, ...theirRest } = parse(SETTINGS[name].replace("\uFEFF", "")) ?? {};
  expect([errors, rest]).toEqual([[], theirRest]);
  expect(hooks.PreToolUse).toEqual([
    ...(theirs?.PreToolUse ?? []),
    expect.objectContaining({ matcher: expect.stringContaining("Write") }),
  ]);
  expect(install(options)[0].changed).toBe(false);
  install({ ...options, merge: false });
  expect(project.text(CLAUDE).replaceAll(" --no-merge", "")).toBe(installed);
  uninstall(options);
  expect(project.text(CLAUDE)).toBe(SETTINGS[name]);
});

test.for(["one line", "a BOM, CRLF and tabs", "comments", "other hooks", "only a comment in the object"])(
  "settings with %s that were edited since lose only the guard's hooks",
  (name) => {
    const { project, options } = setUp({ [CLAUDE]: SETTINGS[name] });
    install(options);
    project.save({ [CLAUDE]: `${project.text(CLAUDE)}// later\n` });
    uninstall(options);
    expect(project.text(CLAUDE)).toBe(`${SETTINGS[name]}// later\n`);
  },
);

test.for(["{", "[]", '{"hooks":[]}', '{"hooks":{"BeforeTool":{}}}', Buffer.from("\uFEFF{}", "utf16le")])(
  "the settings %j are refused, and no client's are changed",
  (text) => {
    const { project, options } = setUp({ [GEMINI]: text });
    expect(() => install({ ...options, clients: CLIENT_NAMES })).toThrow(
      expect.objectContaining({ code: "invalid_settings" }),
    );
    expect(readdirSync(project.root)).toEqual([]);
  },
);

test("from a subfolder it installs at the root, keeps its files out of git, and leaves nothing behind", () => {
  const { project, options } = setUp({ "sub/file": "" }, true);
  const everything = { ...options, cwd: join(project.root, "sub"), clients: CLIENT_NAMES };
  const exclude = project.text(".git/info/exclude");
  install(everything);
  expect(readdirSync(project.root)).toEqual([".claude", ".codex", ".git", ".opencode", "sub"]);
  expect(project.sh("git status --short")).toBe("");
  uninstall(everything);
  expect([readdirSync(project.root), readdirSync(project.home)]).toEqual([[".git", "sub"], [".local"]]);
  expect(project.text(".git/info/exclude")).toBe(exclude);
});

test("two projects share Gemini's settings, and each is uninstalled alone", () => {
  const { project, options } = setUp({ "../other/": "", [GEMINI]: SETTINGS.comments });
  const here = { ...options, clients: ["gemini"] };
  const there = { ...here, cwd: join(project.root, "../other") };
  const isInstalled = (place) => readGuardStatus(place).clients[2].installed.length > 0;
  install(here);
  expect(isInstalled(there)).toBe(false);
  install(there);
  uninstall(here);
  expect([here, there].map(isInstalled)).toEqual([false, true]);
  uninstall(there);
  expect(project.text(GEMINI)).toBe(SETTINGS.comments);
});

test("a linked settings file stays a link, and keeps its permissions", () => {
  const { project, options } = setUp({ "dotfiles.json": "{}", ".claude/": "" });
  chmodSync(join(project.root, "dotfiles.json"), 0o600);
  symlinkSync("../dotfiles.json", join(project.root, CLAUDE));
  install(options);
  expect(lstatSync(join(project.root, CLAUDE)).isSymbolicLink()).toBe(true);
  expect(statSync(join(project.root, CLAUDE)).mode & 0o777).toBe(0o600);
});

test("with no client named it takes those that it finds, where their variables say", () => {
  const { project, options } = setUp({ "../codex/": "" });
  expect(() => install({ ...options, clients: undefined })).toThrow(expect.objectContaining({ code: "no_clients" }));
  const env = { ...options.env, CODEX_HOME: join(project.root, "../codex") };
  expect(install({ ...options, env, clients: undefined, global: true })).toMatchObject([
    { client: "codex", file: join(env.CODEX_HOME, "hooks.json"), next_step: expect.stringContaining("/hooks") },
  ]);
});

test("a plugin of the same name that is not ours is left alone", () => {
  const { project, options } = setUp({ ".opencode/plugins/noclobber.js": "mine" });
  expect(() => install({ ...options, clients: ["opencode"] })).toThrow("did not write it");
  uninstall({ ...options, clients: ["opencode"] });
  expect(project.text(".opencode/plugins/noclobber.js")).toBe("mine");
});

test("status says when the hook last ran, and why it cannot run", async () => {
  const { project, options } = setUp({ [CLAUDE]: SETTINGS.comments });
  expect(install(options)[0].next_step).toContain("while it has comments");
  expect(readGuardStatus(options).clients[0]).toMatchObject({
    last_fired: null,
    problem: expect.stringContaining("comments"),
  });
  await project.agent("a").write("f.md", "x\n");
  project.save({ "../it's a": null });
  expect(readGuardStatus(options).clients[0]).toMatchObject({
    last_fired: expect.any(String),
    problem: expect.stringContaining("is gone"),
  });
});
