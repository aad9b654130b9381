// Runs every example of the manual. "Examples in the manual", in development.md, has the rules.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisedOutput, ROOT, write } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { blocksOf } from "./testing/blocks.ts";
import { outputPattern, readersMachine } from "./testing/shell.ts";

const PAGES = readdirSync(join(ROOT, "apps/docs/pages"), { recursive: true })
  .filter((file) => file.endsWith(".md"))
  .map((file) => `apps/docs/pages/${file}`);

/** Gives the machine what the page expects its reader to have already, such as transcripts to audit. */
async function setUp(page, machine) {
  const file = join(import.meta.dirname, "testing/setups", `${basename(page, ".md")}.ts`);
  if (existsSync(file)) await (await import(file)).setUp(machine);
}

async function runCommands(machine, { code, output, outputLanguage, exit = "0", until }) {
  const result = await machine.run(code, until);
  const transcript = `${code}\n${result.output}`;
  if (until === undefined) expect(result.status, transcript).toBe(Number(exit));
  else expect(result.wasInterrupted, transcript).toBe(true);
  if (output === undefined) return;
  // A page lays JSON out more compactly than the command does.
  const comparable = (text) => (outputLanguage === "json" ? text.replace(/\s/g, "") : text);
  expect(comparable(result.output), code).toMatch(outputPattern(comparable(output)));
}

async function runProgram(machine, { code }) {
  const says = promisedOutput(code);
  expect(says, `This example does not say what it prints:\n${code}`).not.toEqual([]);
  const { status, stdout, output } = await machine.runModule(code);
  expect(status, output).toBe(0);
  expect(stdout.trimEnd().split("\n")).toEqual(says);
}

/** The other file has to read the page, or else hold each of the block's commands as it is. */
function expectRunElsewhere(page, block) {
  const runner = readFileSync(join(ROOT, block["run by"]), "utf8");
  if (runner.includes(basename(page))) return;
  for (const line of block.code.trim().split("\n")) expect(runner).toContain(line.replace(/ +#.*/, ""));
}

const pages = ["README.md", "apps/cli/README.md", ...PAGES].map((page) => ({ page, blocks: blocksOf(page) }));

test.for(pages.filter(({ blocks }) => blocks.length > 0))("the examples of $page work", async ({ page, blocks }) => {
  const machine = readersMachine();
  await setUp(page, machine);
  for (const block of blocks) {
    if (block["run by"] !== undefined) expectRunElsewhere(page, block);
    else if (block.file !== undefined) write(machine.project, { [block.file]: block.code });
    else if (block.language === "sh") await runCommands(machine, block);
    else if (block.language === "js") await runProgram(machine, block);
    else expect.fail(`No test runs this block:\n${block.code}`);
  }
});

test("output that differs from the page's does not match", () => {
  const pattern = outputPattern("2 files (a.txt) at …\nDone.\n");
  expect("2  files (a.txt) at 10:04\n\nDone.").toMatch(pattern);
  expect("3 files (a.txt) at 10:04\nDone.").not.toMatch(pattern);
  expect("2 files (a.txt) at 10:04\nDone.\nFailed.").not.toMatch(pattern);
});
