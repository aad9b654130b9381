// A SQLite database in use is known by the files beside it, whatever its name. It must not be opened to find out:
// closing any descriptor of a file drops all of this process's locks on it, and another process can then destroy its log.

/** The endings of the files that SQLite keeps beside a database. */
export const SQLITE_SIDECAR = /-(wal|journal|shm)$/;

/** Whether a name is that of a database that a program has open in WAL mode, or of its `-wal` or `-shm`. */
export function isOpenDatabase(name: string, exists: (name: string) => boolean): boolean {
  const hasLog = (database: string): boolean => exists(`${database}-shm`) && exists(`${database}-wal`);
  return hasLog(name) || (SQLITE_SIDECAR.test(name) && hasLog(name.replace(SQLITE_SIDECAR, "")));
}
