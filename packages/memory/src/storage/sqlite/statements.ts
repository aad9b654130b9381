// Prepares each statement of a connection once, with the placeholders of sql.ts expanded.
import type { Database, Statement } from "better-sqlite3";
import type { Row, Session } from "../port.js";
import { expandTables, tableName } from "../sql.js";

interface Prepared {
  readonly statement: Statement;
  /** The placeholder that each parameter stands for, in order. */
  readonly placeholders: readonly string[];
  /** The names of its columns, or null if it returns no rows. */
  readonly columns: readonly string[] | null;
  /** A row with every column null. */
  readonly blankRow: Readonly<Record<string, unknown>>;
}

const PARAMETER = /\?|\{(?:scope|now|texts|numbers)\}/g;

function toSqliteValue(value: unknown): unknown {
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
    const { statement, placeholders, columns, blankRow } = this.#prepare(sql, format);
    let next = 0;
    const parameters = placeholders.map((placeholder) => {
      if (placeholder === "{scope}") return scope;
      return placeholder === "{now}" ? Date.now() : toSqliteValue(values[next++]);
    });
    if (columns === null) {
      statement.run(parameters);
      return [];
    }
    // Copies of one blank row are quicker to make, and to read, than the objects that the binding makes.
    return (statement.all(parameters) as unknown[][]).map((cells) => {
      const row = { ...blankRow };
      for (let index = 0; index < cells.length; index++) row[columns[index] as string] = cells[index];
      return row as Result;
    });
  }

  insert(table: string, rows: readonly Row[], clause: string, scope: string): void {
    if (rows[0] === undefined) return;
    const columns = Object.keys(rows[0]);
    const statement = this.plain(
      `INSERT INTO ${tableName(table)} (scope,${columns.join()}) VALUES (?${",?".repeat(columns.length)}) ${clause}`,
    );
    for (const row of rows) statement.run(scope, Object.values(row).map(toSqliteValue));
  }

  #prepare(sql: string, format: number): Prepared {
    const cached = this.#byFormat.get(format)?.get(sql);
    if (cached !== undefined) return cached;
    const expanded = expandTables(sql, format, (name) => name)
      .replaceAll("{{", "(")
      .replaceAll("}}", ")");
    const text = expanded.replace(PARAMETER, (placeholder) =>
      /texts|numbers/.test(placeholder) ? "(SELECT value FROM json_each(?))" : "?",
    );
    const statement = this.database.prepare(text);
    if (statement.reader) statement.raw();
    const columns = statement.reader ? statement.columns().map(({ name }) => name) : null;
    const blankRow = Object.fromEntries(columns?.map((name) => [name, null]) ?? []);
    const prepared = { statement, placeholders: expanded.match(PARAMETER) ?? [], columns, blankRow };
    this.#byFormat.set(format, (this.#byFormat.get(format) ?? new Map()).set(sql, prepared));
    return prepared;
  }
}
