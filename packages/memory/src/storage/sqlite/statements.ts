// Prepares each statement of a connection once, with the placeholders of sql.ts expanded.
import type { Database, Statement } from "better-sqlite3";
import type { Row, Session } from "../port.js";
import { tableName, withTables } from "../sql.js";

interface Prepared {
  readonly statement: Statement;
  /** The placeholder that each parameter stands for, in order. */
  readonly marks: readonly string[];
  /** The names of its columns, or null if it returns no rows. */
  readonly columns: readonly string[] | null;
  /** A row with every column null. */
  readonly blank: Readonly<Record<string, unknown>>;
}

const PARAMETER = /\?|\{(?:scope|now|texts|numbers)\}/g;

function bound(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Float32Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return Array.isArray(value) ? JSON.stringify(value) : value;
}

export class Statements {
  readonly database: Database;
  readonly #byFormat = new Map<number, Map<string, Prepared>>();
  readonly #plain = new Map<string, Statement>();

  constructor(database: Database) {
    this.database = database;
  }

  /** Prepares SQL that has no placeholders but `?`. */
  plain(sql: string): Statement {
    const statement = this.#plain.get(sql) ?? this.database.prepare(sql);
    this.#plain.set(sql, statement);
    return statement;
  }

  run<Result>(sql: string, { scope, format }: Pick<Session, "scope" | "format">, values: readonly unknown[]): Result[] {
    const { statement, marks, columns, blank } = this.#prepared(sql, format);
    let next = 0;
    const parameters = marks.map((mark) => {
      if (mark === "{scope}") return scope;
      return mark === "{now}" ? Date.now() : bound(values[next++]);
    });
    if (columns === null) {
      statement.run(parameters);
      return [];
    }
    // Copies of one blank row are quicker to make, and to read, than the objects that the binding makes.
    return (statement.all(parameters) as unknown[][]).map((cells) => {
      const row = { ...blank };
      for (let at = 0; at < cells.length; at++) row[columns[at] as string] = cells[at];
      return row as Result;
    });
  }

  insert(table: string, rows: readonly Row[], clause: string, scope: string): void {
    if (rows[0] === undefined) return;
    const columns = Object.keys(rows[0]);
    const statement = this.plain(
      `INSERT INTO ${tableName(table)} (scope,${columns.join()}) VALUES (?${",?".repeat(columns.length)}) ${clause}`,
    );
    for (const row of rows) statement.run(scope, Object.values(row).map(bound));
  }

  #prepared(sql: string, format: number): Prepared {
    const known = this.#byFormat.get(format)?.get(sql);
    if (known !== undefined) return known;
    const marked = withTables(sql, format, (name) => name)
      .replaceAll("{{", "(")
      .replaceAll("}}", ")");
    const text = marked.replace(PARAMETER, (mark) =>
      /texts|numbers/.test(mark) ? "(SELECT value FROM json_each(?))" : "?",
    );
    const statement = this.database.prepare(text);
    if (statement.reader) statement.raw();
    const columns = statement.reader ? statement.columns().map(({ name }) => name) : null;
    const blank = Object.fromEntries(columns?.map((name) => [name, null]) ?? []);
    const prepared = { statement, marks: marked.match(PARAMETER) ?? [], columns, blank };
    this.#byFormat.set(format, (this.#byFormat.get(format) ?? new Map()).set(sql, prepared));
    return prepared;
  }
}
