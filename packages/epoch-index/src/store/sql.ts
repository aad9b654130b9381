import type { Database, Statement } from "better-sqlite3";

/**
 * Runs SQL on tables whose names share a prefix. In the SQL, `$` stands for the prefix. Each statement is prepared
 * once.
 */
export class Tables {
  readonly database: Database;
  readonly prefix: string;
  readonly #statements = new Map<string, Statement>();

  constructor(database: Database, prefix: string) {
    this.database = database;
    this.prefix = prefix;
  }

  /** Prepares a statement. Its integers are read as numbers, even if the caller's connection defaults to BigInts. */
  sql<Row = unknown>(text: string): Statement<unknown[], Row> {
    let statement = this.#statements.get(text);
    if (statement === undefined) {
      statement = this.database.prepare(text.replaceAll("$", this.prefix)).safeIntegers(false);
      this.#statements.set(text, statement);
    }
    return statement as Statement<unknown[], Row>;
  }

  exec(script: string): void {
    this.database.exec(script.replaceAll("$", this.prefix));
  }
}
