// Reads a whole export into a store that is new, in one transaction.
import { pluralize } from "@noclobber/text";
import { hasCode, NoclobberError } from "../errors.js";
import { activeVectors, type Head } from "../model/head.js";
import { searchedText, VALUES_PER_BATCH, type Version } from "../model/version.js";
import { DEFAULT_SCOPE, joinScopes } from "../scopes.js";
import { earliestExpiry } from "../storage/entries.js";
import { advanceEpoch, lockHead, readHead, setRetention, setStoreId, updateHead } from "../storage/head.js";
import type { Document, Row, Session } from "../storage/port.js";
import { type Program, waitFor } from "../storage/program.js";
import { type HistoryRecord, insertRecords, rebuildEntries } from "../storage/records.js";
import { insertToken, setRequiresToken } from "../storage/tokens.js";
import { decodeVector } from "../storage/vectors.js";
import type { Store } from "../store.js";
import { type LongOptions, reportProgress, visitEntries } from "../upkeep/progress.js";
import { verifyScope } from "../upkeep/verify.js";
import type { Line } from "./files.js";
import { badLine, decodeRecord, EXPORT_VERSION, isRecordType, notImported } from "./records.js";

type Lines = AsyncGenerator<Line>;

function toDocuments(versions: readonly Version[]): Document[] {
  return versions.flatMap((version) => {
    const text = searchedText(version.key, version);
    return text === null ? [] : [{ key: version.key, id: version.id, text }];
  });
}

function withDecodedVector(head: Head, row: Row, line: number): Row {
  const bytes = Buffer.from(row.vector as string, "base64");
  const vector =
    bytes.length === Float32Array.BYTES_PER_ELEMENT * (activeVectors(head)?.dimensions ?? -1)
      ? decodeVector(bytes)
      : null;
  if (!vector?.every(Number.isFinite)) throw badLine(line, "the vector is damaged.");
  return { ...row, vector };
}

/** Fills one scope with its records. */
class ScopeImporter {
  readonly #session: Session;
  readonly #head: Head;
  #type: HistoryRecord = "op";
  #rows: Row[] = [];

  private constructor(session: Session, head: Head) {
    this.#session = session;
    this.#head = head;
  }

  /** Starts on a scope, which must be empty. `record` is the export's record of the type `head` or `scope`. */
  static *begin(session: Session, record: Row): Program<ScopeImporter> {
    const targetHead = yield* lockHead(session);
    if (targetHead.seq > 0)
      throw new NoclobberError(
        "store_not_empty",
        "A whole export can only be imported into a new store or scope. Export only the entries to merge them.",
      );
    const { seq, writes, floor, purged, space }: Head = { ...targetHead, ...record };
    const vectors = activeVectors({ space });
    yield* updateHead(session, {
      seq,
      writes,
      floor,
      purged,
      space,
      generations: vectors?.generation ?? 0,
      maintained: seq,
    });
    yield* advanceEpoch(session);
    if (vectors !== null) yield* session.createVectorTable(vectors.dimensions);
    return new ScopeImporter(session, yield* readHead(session));
  }

  *add(type: HistoryRecord, row: Row, line: number): Program<void> {
    if (type !== this.#type || this.#rows.length === VALUES_PER_BATCH) yield* this.#flush();
    this.#type = type;
    if (type === "vector") this.#rows.push(withDecodedVector(this.#head, row, line));
    else this.#rows.push(type === "effect" ? { ...row, lane: row.lane ?? "" } : row);
  }

  /** Builds the indexes, and checks the result. Returns how many keys there are. */
  *finish(signal: AbortSignal | undefined): Program<number> {
    const session = this.#session;
    yield* this.#flush();
    yield* rebuildEntries(session);
    yield* updateHead(session, { next_expiry: yield* earliestExpiry(session) });
    yield* visitEntries(session, { signal }, (versions) => session.index(toDocuments(versions), []));
    const { keys, problems } = yield* verifyScope(session, this.#head, { signal });
    if (problems.length > 0) throw notImported(`The export is damaged. ${problems[0]}`);
    return keys;
  }

  *#flush(): Program<void> {
    yield* insertRecords(this.#session, this.#head, this.#type, this.#rows);
    this.#rows = [];
  }
}

/** An export that goes into one scope must let nobody into the store, so there its tokens are left out. */
function* restoreToken(session: Session, row: Row): Program<void> {
  yield* setRequiresToken(session);
  if (session.scope === DEFAULT_SCOPE) yield* insertToken(session, row);
}

function* restore(session: Session, lines: Lines, total: number, options: LongOptions): Program<number> {
  // An export that ends after its header is reported as one whose second line lacks the head's fields.
  const first: Line = (yield* waitFor(lines.next())).value ?? { record: {}, number: 2 };
  const head = decodeRecord("head", first.record, first.number);
  let importer = yield* ScopeImporter.begin(session, head);
  if (session.scope === DEFAULT_SCOPE) {
    yield* setRetention(session, Number(head.retention_days));
    if (typeof head.store_id === "string") yield* setStoreId(session, head.store_id);
  }
  if (head.requires_token !== null) yield* setRequiresToken(session);

  let keys = 0;
  let recordsRead = 0;
  for (let next = yield* waitFor(lines.next()); !next.done; next = yield* waitFor(lines.next())) {
    const { record, number: line } = next.value;
    const { type } = record;
    if (!isRecordType(type) || type === "head") throw badLine(line, "its type is not one that an export has there.");
    const row = decodeRecord(type, record, line);
    if (type === "scope") {
      keys += yield* importer.finish(options.signal);
      importer = yield* ScopeImporter.begin(session.inScope(joinScopes(session.scope, String(row.name))), row);
    } else if (type === "token") yield* restoreToken(session, row);
    else yield* importer.add(type, row, line);
    const isFirstOfBatch = recordsRead % VALUES_PER_BATCH === 0;
    recordsRead++;
    if (isFirstOfBatch) yield* reportProgress(options, recordsRead, total);
  }
  if (recordsRead !== total)
    throw notImported(
      `The export has ${pluralize(recordsRead, "record")}, but says that it has ${total}. It was cut short, or edited.`,
    );
  return keys + (yield* importer.finish(options.signal));
}

export async function importWhole(
  store: Store,
  { record: header, number: line }: Line,
  lines: Lines,
  options: LongOptions,
): Promise<number> {
  if (Number(header.version) > EXPORT_VERSION) {
    throw new NoclobberError(
      "unsupported_version",
      `The export is in format ${header.version}, and this release reads up to ${EXPORT_VERSION}. Upgrade noclobber.`,
    );
  }
  // Each version has only added records, and fields that may be left out.
  if (!Number.isInteger(header.version) || Number(header.version) < 1 || !Number.isInteger(header.records))
    throw badLine(line, "the header is damaged.");
  return store
    .write((session) => restore(session, lines, Number(header.records), options), { isStreaming: true })
    .catch((error) => {
      if (error instanceof SyntaxError || hasCode(error, "wrong_type"))
        throw notImported("A list in the export is damaged.");
      throw hasCode(error, "store_corrupt") ? notImported("The export repeats a record.") : error;
    });
}
