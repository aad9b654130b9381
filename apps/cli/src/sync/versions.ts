import { isUtf8 } from "node:buffer";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { diffVersion, listVersions, readVersion, restoreVersion } from "@noclobber/sync";
import { escapeControls } from "@noclobber/text";
import { EXIT, type ExitCode, ignoreClosedPipe } from "../errors.js";
import { escapeKeepingLayout, formatBytes } from "../terminal/format.js";
import { table } from "../terminal/layout.js";
import { colorBySign, printJson, printLines } from "../terminal/output.js";
import type { VersionsFlags } from "./flags.js";

/** Splits a file's text into lines, and escapes its control characters so that they cannot steer a terminal. */
function linesForTerminal(text: string): string[] {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  return lines.map(escapeKeepingLayout);
}

/** A pipe or a file gets the exact bytes. */
async function printVersion(local: string, id: string, json: boolean): Promise<void> {
  const chunks = readVersion(local, id);
  if (!json && !process.stdout.isTTY) {
    await pipeline(chunks, process.stdout, { end: false }).catch(ignoreClosedPipe);
    return;
  }
  const bytes = await buffer(chunks);
  const isText = isUtf8(bytes) && !bytes.includes(0);
  if (json) {
    const version = (await listVersions(local)).find((candidate) => candidate.id === id);
    printJson({ version, ...(isText ? { text: bytes.toString() } : { base64: bytes.toString("base64") }) });
  } else {
    printLines(isText ? linesForTerminal(bytes.toString()) : ["This version is not text. Redirect it into a file."]);
  }
}

async function printDiff(local: string, id: string, json: boolean): Promise<void> {
  const { version, diff } = await diffVersion(local, id);
  const colorLine = (line: string): string => colorBySign(line) ?? line;
  if (json) printJson({ version, diff });
  else if (!process.stdout.isTTY) process.stdout.write(diff);
  else printLines(diff === "" ? ["The file is the same as this version."] : linesForTerminal(diff).map(colorLine));
}

export async function runVersions(
  local: string,
  path: string | undefined,
  { restore, show, diff, json }: VersionsFlags,
): Promise<ExitCode> {
  if (show !== undefined) await printVersion(local, show, json === true);
  if (diff !== undefined) await printDiff(local, diff, json === true);
  if (show !== undefined || diff !== undefined) return EXIT.good;
  if (restore !== undefined) {
    const restored = await restoreVersion(local, restore);
    if (json) printJson({ restored });
    else printLines([escapeControls(`Restored ${restored.path}, as it was before ${restored.kept_at}.`)]);
    return EXIT.good;
  }
  const found = await listVersions(local, path);
  const rows = found.map((version) => [version.id, version.kept_at, formatBytes(version.size), version.path]);
  if (json) printJson({ versions: found });
  else printLines(rows.length === 0 ? ["No version is kept."] : table([["id", "kept at", "size", "path"], ...rows], 0));
  return EXIT.good;
}
