import { type Command, Option } from "commander";
import type { ExitCode } from "../errors.js";
import { wholeNumber } from "../flags.js";

export interface SyncFlags {
  dryRun?: boolean;
  watch?: boolean;
  exclude?: string[];
  allowMassDelete?: boolean;
  allowUnsafe?: boolean;
  reset?: boolean;
  keepDays?: number;
  json?: boolean;
}

export interface VersionsFlags {
  restore?: string;
  json?: boolean;
}

export function defineSync(program: Command, finish: (code: ExitCode) => void): void {
  program
    .command("sync")
    .description("sync a folder both ways, and never lose a version")
    .argument("<local>", "the folder")
    .argument("<remote>", "another folder, s3://bucket/prefix, or dav:// or davs://host/path")
    .option("--dry-run", "show what would be done, and change nothing")
    .addOption(new Option("--watch", "keep syncing, until Ctrl-C").conflicts("dryRun"))
    .option(
      "--exclude <glob>",
      "leave these out, as in .gitignore; can be repeated",
      (glob, earlier: string[] = []) => [...earlier, glob],
    )
    .option("--allow-mass-delete", "go on even if most files would be deleted")
    .option("--allow-unsafe", "sync with a side that cannot make its writes conditional")
    .option("--reset", "forget the last sync, and merge the two sides, deleting nothing")
    .option("--keep-days <days>", "how long replaced and deleted files are kept (default: 30)", wholeNumber(0))
    .option("--json", "print the report as one JSON document")
    .action(async (local: string, remote: string, flags: SyncFlags) =>
      finish(await (await import("./sync.js")).sync(local, remote, flags)),
    );
  program
    .command("versions")
    .description("list or restore the files that sync replaced or deleted")
    .argument("<local>", "the synced folder")
    .argument("[path]", "only this file or folder in it")
    .option("--restore <id>", "put this version back; what is there now is kept too")
    .option("--json", "print one JSON document")
    .action(async (local: string, path: string | undefined, flags: VersionsFlags) =>
      finish(await (await import("./versions.js")).versions(local, path, flags)),
    );
}
