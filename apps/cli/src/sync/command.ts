import { type Command, InvalidArgumentError, Option } from "commander";
import type { SetExitCode } from "../errors.js";
import { parseDuration, repeatable, wholeNumber } from "../flag-parsers.js";
import type { ResolveFlags, SyncFlags, VersionsFlags } from "./flags.js";

/** A bare number is in seconds. */
function parseInterval(value: string): number {
  const milliseconds = parseDuration(value) ?? parseDuration(`${value}s`);
  if (milliseconds !== undefined && milliseconds > 0) return milliseconds;
  throw new InvalidArgumentError("Use a number of seconds above 0, or a time such as 5m.");
}

export function defineSync(program: Command, setExitCode: SetExitCode): void {
  program
    .command("sync")
    .description("sync a folder both ways, and never lose a version")
    .argument("<local>", "the folder")
    .argument("<remote>", "another folder, user@host:path, s3://bucket/prefix, or dav:// or davs://host/path")
    .option("--dry-run", "show what would be done, and change nothing")
    .addOption(new Option("--watch", "keep syncing, until Ctrl-C").conflicts("dryRun"))
    .option(
      "--interval <seconds>",
      "with --watch, how often to look when no change is heard of (default: 60, or 30 for S3 and WebDAV)",
      parseInterval,
    )
    .option("--merge", "merge two edits of a text file, and keep both only if they clash")
    .option("--exclude <glob>", "leave these out, as in .gitignore; can be repeated", repeatable)
    .option("--gitignore", "also leave out what git ignores")
    .option("--ssh-command <command>", 'how to connect, such as "ssh -i key" (default: ssh)')
    .option("--remote-command <command>", "how the far side's shell starts noclobber (default: noclobber)")
    .option("--allow-mass-delete", "go on even if most files would be deleted")
    .option("--allow-unsafe", "sync with a side that cannot make its writes conditional")
    .option("--reset", "forget the last sync, and merge the two sides, deleting nothing")
    .option("--keep-days <days>", "how long replaced and deleted files are kept (default: 30)", wholeNumber(0))
    .option("--json", "print the report as one JSON document")
    .action(async (local: string, remote: string, flags: SyncFlags) => {
      const { runSync } = await import("./sync.js");
      setExitCode(await runSync(local, remote, flags));
    });
  program
    .command("resolve")
    .description("list or settle the conflict copies that sync made")
    .argument("<local>", "the synced folder")
    .argument("[path]", "only this file, copy or folder in it")
    .addOption(new Option("--merge", "merge the two versions, unless they clash").conflicts(["mine", "theirs"]))
    .addOption(new Option("--mine", "keep this machine's version").conflicts("theirs"))
    .option("--theirs", "keep the other version")
    .option("--json", "print one JSON document")
    .action(async (local: string, path: string | undefined, flags: ResolveFlags) => {
      const { runResolve } = await import("./resolve.js");
      setExitCode(await runResolve(local, path, flags));
    });
  program
    .command("sync-server", { hidden: true })
    .description("serve a folder to a sync on another machine, which runs this through ssh")
    .action(async () => {
      const { runSyncServer } = await import("./server.js");
      await runSyncServer();
    });
  program
    .command("versions")
    .description("list, show or restore the files that sync replaced or deleted")
    .argument("<local>", "the synced folder")
    .argument("[path]", "only this file or folder in it")
    .addOption(
      new Option("--restore <id>", "put this version back; what is there now is kept too").conflicts(["show", "diff"]),
    )
    .addOption(new Option("--show <id>", "print this version").conflicts("diff"))
    .option("--diff <id>", "print what has changed from this version to the file as it is now")
    .option("--json", "print one JSON document")
    .action(async (local: string, path: string | undefined, flags: VersionsFlags) => {
      const { runVersions } = await import("./versions.js");
      setExitCode(await runVersions(local, path, flags));
    });
}
