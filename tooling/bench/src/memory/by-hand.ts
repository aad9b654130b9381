// The peers: a transaction written by hand that keeps the same tables, and one bare insert. Both are as durable as ours.
import Sqlite from "better-sqlite3";
import pg from "pg";

export interface ByHand {
  /** Reads a key, and replaces its text in one transaction. */
  update(key: string, text: string): unknown;
  insert(key: string, text: string): unknown;
  close(): unknown;
}

const LATEST = "SELECT seq, ordinal, created_at, value FROM versions WHERE key = ? ORDER BY seq DESC LIMIT 1";
const VERSION =
  "INSERT INTO versions (id, key, seq, previous, kind, at, ordinal, created_at, embeddable, value) VALUES (?, ?, ?, ?, 'put', ?, ?, ?, 1, ?)";
const OP =
  "INSERT INTO ops (seq, token, kind, at, snapshot, reads, ranges, writes) VALUES (?, ?, 'commit', ?, ?, ?, '[]', 1)";
const ENTRY = "UPDATE entries SET id = ? WHERE ordinal = ?";
const ADVANCE = "UPDATE head SET seq = seq + 1, writes = writes + 1 RETURNING seq, writes";

type Numbers = Record<"seq" | "writes" | "ordinal" | "created_at" | "id", number>;

function rowsOf(key: string, text: string, head: Numbers, old: Numbers): [string, unknown[]][] {
  return [
    [VERSION, [head.writes, key, head.seq, old.seq, Date.now(), old.ordinal, old.created_at, JSON.stringify(text)]],
    [OP, [head.seq, crypto.randomUUID(), Date.now(), head.seq - 1, JSON.stringify([[key, old.seq]])]],
    [ENTRY, [head.writes, old.ordinal]],
  ];
}

export function sqliteByHand(file: string): ByHand {
  const database = new Sqlite(file).exec("PRAGMA synchronous = FULL; CREATE TABLE bare (key TEXT, value TEXT)");
  const statements = new Map<string, Sqlite.Statement>();
  const sql = (text: string): Sqlite.Statement =>
    statements.get(text) ?? (statements.set(text, database.prepare(text)).get(text) as Sqlite.Statement);
  const update = database.transaction((key: string, text: string) => {
    const [head, old] = [sql(ADVANCE).get() as Numbers, sql(LATEST).get(key) as Numbers];
    for (const [statement, values] of rowsOf(key, text, head, old)) sql(statement).run(values);
    const moved = "UPDATE text_g1_documents SET version = ? WHERE key = ? RETURNING id";
    const [id, whole] = [BigInt((sql(moved).get(String(head.writes), key) as Numbers).id), `${text}\n${key}`];
    sql("UPDATE text_g1_chunks SET text = ? WHERE id = ?").run(whole, id);
    for (const table of ["trigrams", "words"])
      sql(`UPDATE text_g1_${table} SET text = ? WHERE rowid = ?`).run(whole.toUpperCase(), id);
  });
  return {
    update: update.immediate,
    insert: (key, text) => sql("INSERT INTO bare VALUES (?, ?)").run(key, text),
    close: () => database.close(),
  };
}

export async function postgresByHand(url: string, schema: string): Promise<ByHand> {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(
    `SET search_path = ${schema}, public; SET enable_seqscan = off; CREATE TABLE bare (key text, value text)`,
  );
  const names = new Map<string, string>();
  const sql = async (text: string, ...values: unknown[]): Promise<Numbers> => {
    if (!names.has(text)) names.set(text, `hand_${names.size}`);
    let places = 0;
    return (
      await client.query({ name: names.get(text) as string, text: text.replaceAll("?", () => `$${++places}`), values })
    ).rows[0];
  };
  async function update(key: string, text: string): Promise<void> {
    await client.query("BEGIN");
    const [head, old, folded] = [await sql(ADVANCE), await sql(LATEST, key), `${text}\n${key}`.toUpperCase()];
    for (const [statement, values] of rowsOf(key, text, head, old)) await sql(statement, ...values);
    await sql(
      "UPDATE texts SET id = ?, folded = ?, words = to_tsvector('simple', ?::text) WHERE key = ?",
      head.writes,
      folded,
      folded,
      key,
    );
    await client.query("COMMIT");
  }
  return { update, insert: (key, text) => sql("INSERT INTO bare VALUES (?, ?)", key, text), close: () => client.end() };
}
