// A manifest lists a side's files as one string, with a record for each file in the order of their paths: the path, a
// NUL, the file's metadata, and another NUL. Most files do not change, and comparing two strings allocates nothing for
// those.

export type Manifest = string;

/** What a listing shows of a file. While this stays the same, so does the file. */
export interface FileMetadata {
  readonly token: string;
  readonly size: number;
  readonly mode?: number | undefined;
}

export function formatRecord(path: string, token: string, size: number, mode: number | undefined): string {
  return `${path}\0${size} ${mode ?? ""} =${token}\0`;
}

/** `formatRecord` as an SQL expression, for a row of the base. A null token gives a record that matches no side's. */
export function formatRecordInSql(token: string, mode: string): string {
  return `path || char(0) || size || ' ' || ifnull(${mode}, '') || ifnull(' =' || ${token}, '') || char(0)`;
}

/** The record that starts at an offset. It is empty at the end. */
function recordAt(manifest: Manifest, start: number): string {
  if (start >= manifest.length) return "";
  return manifest.slice(start, manifest.indexOf("\0", manifest.indexOf("\0", start) + 1) + 1);
}

function parsePath(record: string): string {
  return record.slice(0, record.indexOf("\0"));
}

function parseMetadata(record: string): FileMetadata {
  const [, size, mode, token = ""] = /\0(\S+) (\d*) =(.*)\0/s.exec(record) ?? [];
  return { token, size: Number(size), mode: mode ? Number(mode) : undefined };
}

export interface ManifestDiff {
  /** The paths whose record in the base has no equal on the side: those files have changed or gone. */
  readonly onlyInBase: Set<string>;
  /** The side's records that have no equal in the base: those files are new or have changed. */
  readonly onlyOnSide: Map<string, FileMetadata>;
}

/** Records that are out of order may be taken for different although they are equal, which only costs time. */
export function diffManifests(base: Manifest, side: Manifest): ManifestDiff {
  const result: ManifestDiff = { onlyInBase: new Set(), onlyOnSide: new Map() };
  if (base === side) return result;
  let baseOffset = 0;
  let sideOffset = 0;
  while (baseOffset < base.length || sideOffset < side.length) {
    const baseRecord = recordAt(base, baseOffset);
    const sideRecord = recordAt(side, sideOffset);
    if (baseRecord === sideRecord) {
      baseOffset += baseRecord.length;
      sideOffset += sideRecord.length;
    } else if (sideRecord === "" || (baseRecord !== "" && baseRecord < sideRecord)) {
      result.onlyInBase.add(parsePath(baseRecord));
      baseOffset += baseRecord.length;
    } else {
      result.onlyOnSide.set(parsePath(sideRecord), parseMetadata(sideRecord));
      sideOffset += sideRecord.length;
    }
  }
  return result;
}
