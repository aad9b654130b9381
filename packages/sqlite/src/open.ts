import { createRequire } from "node:module";
import { join } from "node:path";
import { errorMessage, failedWith, NoclobberError } from "@noclobber/errors";
import Sqlite, { type Database, type Options } from "better-sqlite3";
import manifest from "better-sqlite3/package.json" with { type: "json" };

/** The stable codes of this package's errors. */
export type ErrorCode = "sqlite_unavailable";

/** Node's error names a release only by its NODE_MODULE_VERSION, which users do not know. */
const NODE_BY_MODULE_VERSION: Readonly<Record<string, number>> = {
  108: 18,
  115: 20,
  120: 21,
  127: 22,
  131: 23,
  137: 24,
  141: 25,
};

/** The range of `engines.node` starts with the oldest release: ">=22", or "20.x || 22.x". */
const OLDEST_NODE = Number(/\d+/.exec(manifest.engines.node)?.[0]);
const INSTALLED = `better-sqlite3 ${manifest.version}`;
const RUNNING = `Node ${process.versions.node}`;

/** The folder whose `node_modules` holds better-sqlite3. */
function projectFolder(): string {
  return join(createRequire(import.meta.url).resolve("better-sqlite3/package.json"), "../../..");
}

function unavailable(message: string, cause?: unknown): NoclobberError<ErrorCode> {
  return new NoclobberError("sqlite_unavailable", message, { cause });
}

/** This has to come before the binary is loaded, because on too old a Node it crashes the process. */
function refuseOldNode(): void {
  if (Number.parseInt(process.versions.node, 10) < OLDEST_NODE) {
    throw unavailable(
      `${INSTALLED} needs Node ${OLDEST_NODE} or later, and this is ${RUNNING}. ` +
        `Use a newer Node, or run "npm install better-sqlite3@12" in ${projectFolder()}.`,
    );
  }
}

/** What is wrong with the binary, if that is why a database did not open. */
function problemWithBinary(error: unknown): string | undefined {
  const message = errorMessage(error);
  const moduleVersion = /NODE_MODULE_VERSION (\d+)/.exec(message)?.[1];
  if (moduleVersion !== undefined) {
    const release = NODE_BY_MODULE_VERSION[moduleVersion];
    return `was built for ${release ? `Node ${release}` : `another Node (module version ${moduleVersion})`}`;
  }
  if (failedWith(error, "ERR_DLOPEN_FAILED")) return "has a binary that does not load on this machine";
  const isMissing = failedWith(error, "MODULE_NOT_FOUND") || message.startsWith("Could not locate the bindings file");
  return isMissing ? "was installed without its binary" : undefined;
}

/** Opens a database. If better-sqlite3 does not fit this Node, the error names both versions and the command that fixes it. */
export function openDatabase(file: string, options?: Options): Database {
  refuseOldNode();
  try {
    return new Sqlite(file, options);
  } catch (error) {
    const problem = problemWithBinary(error);
    if (problem === undefined) throw error;
    const cure = `With this Node, run "npm rebuild better-sqlite3" in ${projectFolder()}.`;
    throw unavailable(`${INSTALLED} ${problem}, and this is ${RUNNING}. ${cure}`, error);
  }
}
