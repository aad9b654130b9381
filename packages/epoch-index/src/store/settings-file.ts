// A copy of the active generation's settings, in a file beside the database. A live scan needs the settings exactly
// when the database cannot be read.
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { Connection } from "./connection.js";
import { sidecarMode } from "./files.js";

function settingsPath({ sidecarPrefix }: Connection): string | null {
  return sidecarPrefix && `${sidecarPrefix}-settings`;
}

/** Writes the file, or removes it if there are no settings. Call it with the write lock held. */
export function saveSettingsFile(connection: Connection, settings: string): void {
  const path = settingsPath(connection);
  if (path === null) return;
  if (settings === "null") {
    rmSync(path, { force: true });
  } else if (readSettingsFile(connection) !== settings) {
    writeFileSync(`${path}-new`, `{"version":1,"settings":${settings}}\n`, { mode: sidecarMode(connection.file) });
    renameSync(`${path}-new`, path);
  }
}

/** The settings as JSON, or null if there is no usable file. The next update then writes one. */
export function readSettingsFile(connection: Connection): string | null {
  const path = settingsPath(connection);
  if (path === null || !existsSync(path)) return null;
  try {
    const { version, settings } = JSON.parse(readFileSync(path, "utf8"));
    return version === 1 ? JSON.stringify(settings) : null;
  } catch {
    return null;
  }
}
