// Expands the placeholders of the memory's SQL for PostgreSQL. Every table is named with its schema, so no search path
// is needed.
import { withTables } from "@noclobber/memory/internal";
import pg from "pg";

const NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
/** The SQL for each placeholder, given its parameter, such as `$1`. */
const PARAMETERS: Record<string, (parameter: string) => string> = {
  "?": (place) => place,
  "IN {texts}": (place) => `= ANY(${place}::text[])`,
  "IN {numbers}": (place) => `= ANY(${place}::bigint[])`,
  "{texts}": (place) => `(SELECT unnest(${place}::text[]) COLLATE "C" AS value)`,
};

interface Statement {
  readonly text: string;
  /** Whether the statement takes the scope's name, as its last parameter. */
  readonly hasScope: boolean;
}

export class Statements {
  readonly schema: string;
  readonly format: number;
  readonly #known = new Map<string, Statement>();

  constructor(schema: string, format: number) {
    this.schema = schema;
    this.format = format;
  }

  of(sql: string): Statement {
    let statement = this.#known.get(sql);
    if (statement === undefined) {
      let places = 0;
      const text = this.#withTables(sql).replace(
        /\?|IN \{(texts|numbers)\}|\{texts\}/g,
        (mark) => PARAMETERS[mark]?.(`$${++places}`) as string,
      );
      statement = { text: text.replaceAll("{scope}", `$${places + 1}::text`), hasScope: text.includes("{scope}") };
      this.#known.set(sql, statement);
    }
    return statement;
  }

  /** For statements that go to the server together, and so can have no parameters. */
  script(sql: string, scope: string): string {
    return this.#withTables(sql).replaceAll("{scope}", () => pg.escapeLiteral(scope));
  }

  #withTables(sql: string): string {
    return withTables(sql, this.format, (name) => `"${this.schema}".${name}`)
      .replaceAll("{now}", NOW)
      .replaceAll("IN {{", "= ANY(ARRAY(")
      .replaceAll("}}", "))");
  }
}
