import type { Command } from "commander";
import type { SetExitCode } from "../errors.js";
import { choice, repeatable, wholeNumber } from "../flag-parsers.js";
import { INDEX_ACTIONS, type IndexAction, type IndexFlags, type SearchFlags } from "./flags.js";

const DESCRIPTIONS: Readonly<Record<IndexAction, string>> = {
  build: "index a folder afresh, beside the index in use, and switch to the new one",
  update: "bring the index up to date with the folder",
  promote: "switch to the index that build --no-promote made",
  rollback: "switch back to the index that was in use before",
  status: "show the generations, and the files that are not searched",
};

export function defineIndex(program: Command, setExitCode: SetExitCode): void {
  const parent = program.command("index").description("keep a full-text index of a folder");
  for (const action of INDEX_ACTIONS) {
    const command = parent.command(action).description(DESCRIPTIONS[action]).argument("<dir>", "the folder");
    if (action === "build") {
      command.option("--no-promote", "leave the new index waiting, until index promote");
      command.option("--no-ignore", "also index what .gitignore files exclude");
    }
    if (action === "build" || action === "update") command.option("--watch", "then keep it up to date, until Ctrl-C");
    command.option("--json", "print one JSON document").action(async (folder: string, flags: IndexFlags) => {
      const { runIndex } = await import("./index-actions.js");
      setExitCode(await runIndex(action, folder, flags));
    });
  }
}

export function defineSearch(program: Command, setExitCode: SetExitCode): void {
  program
    .command("search")
    .description("find the files that hold some text")
    .argument("<query>", "plain text, in any letter case; put -- before one that starts with a dash")
    .option("--in <dir>", "the folder to search; repeat it for several (default: this one)", repeatable)
    .option("--all-lines", "print every line that matches, and not only each file's first")
    .option("--names", "also match the files' names")
    .option("--fold-accents", "ignore accents, so that chateau finds Château")
    .option("--whole-word", "not as part of a longer word")
    .option("--ranked", "all of the query's words, in any order, best first")
    .option("--lang <name>", "only this language or extension, such as typescript or md")
    .option("--path-glob <glob>", "only paths like this; with no slash, only names like it")
    .option("--kind <kind>", "only this kind of document; a folder's are all file")
    .addOption(choice("--category <name>", "only this category", ["code", "test", "docs", "config"]))
    .option("--limit <n>", "the most hits on a page (default: 20)", wholeNumber(1))
    .option("--cursor <cursor>", "the page after the one that gave this")
    .option("--no-update", "do not catch up with the folder first")
    .option("--json", "print the page as one JSON document")
    .action(async (query: string, flags: SearchFlags) => {
      const { runSearch } = await import("./search.js");
      setExitCode(await runSearch(query, flags));
    });
}
