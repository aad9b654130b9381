import { type Command, Option } from "commander";
import type { SetExitCode } from "../errors.js";

export function defineToken(program: Command, setExitCode: SetExitCode): void {
  const token = program
    .command("token")
    .description("create, list and revoke the tokens that let clients into mcp --http")
    .configureHelp({ showGlobalOptions: true })
    .addOption(
      new Option("--store <store>", "a file, or postgres://user@host/database (default: that of noclobber mcp)").env(
        "NOCLOBBER_STORE",
      ),
    )
    .option("--json", "print one JSON document");
  token
    .command("create")
    .description("print a new token, once; from then on every HTTP request to the store needs one")
    .requiredOption("--agent <name>", "the name under which it writes")
    .addOption(
      new Option("--scope <name>", "the one scope that it reaches (default: the default scope)").env("NOCLOBBER_SCOPE"),
    )
    .option("--read-only", "it may not write")
    .action(async (_, command: Command) => {
      const { runCreate } = await import("./token.js");
      setExitCode(await runCreate(command.optsWithGlobals()));
    });
  token
    .command("list")
    .description("list the tokens, revoked ones too, without their secrets")
    .action(async (_, command: Command) => {
      const { runList } = await import("./token.js");
      setExitCode(await runList(command.optsWithGlobals()));
    });
  token
    .command("revoke <id>")
    .description("stop a token at once, on every server; it takes the token itself too")
    .action(async (id: string, _, command: Command) => {
      const { runRevoke } = await import("./token.js");
      setExitCode(await runRevoke(id, command.optsWithGlobals()));
    });
}
