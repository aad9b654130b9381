import { statfsSync } from "node:fs";

/** Network file systems, by the type that Linux's `statfs` gives. Other systems have no fixed numbers. */
const NETWORK_FILE_SYSTEMS = new Map([
  [0x6969, "NFS"],
  [0x517b, "SMB"],
  [0xff534d42, "SMB"],
  [0xfe534d42, "SMB"],
  [0x01021997, "9P"],
  [0x00c36400, "Ceph"],
  [0x5346414f, "AFS"],
  [0x6b414653, "AFS"],
  [0x0bd00bd0, "Lustre"],
  [0x47504653, "GPFS"],
  [0x01161970, "GFS2"],
  [0x7461636f, "OCFS2"],
]);

const warned = new Set<string>();

/** SQLite's log is shared through memory, which two machines do not have in common. */
export function warnIfOnNetwork(file: string): void {
  if (process.platform !== "linux" || warned.has(file)) return;
  const name = NETWORK_FILE_SYSTEMS.get(statfsSync(file).type >>> 0);
  if (name === undefined) return;
  warned.add(file);
  process.emitWarning(
    `${file} is on a network file system (${name}). If two machines open it, writes are lost and the file is damaged. Move it to a local disk, or use PostgreSQL.`,
    { type: "NoclobberWarning", code: "network_file_system" },
  );
}
