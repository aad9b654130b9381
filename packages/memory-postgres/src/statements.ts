// Expands the placeholders of the memory's SQL for PostgreSQL. Every table is named with its schema, so no search path
// is needed.
import { expandTables } from "@noclobber/memory/internal";
import pg from "pg";

const NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
/** The SQL for each placeholder, given its parameter, such as `$1`. */
const PARAMETERS: Record<string, (parameter: string) => string> = {
  "?": (parameter) => parameter,
  "IN {texts}": (parameter) => `= ANY(${parameter}::text[])`,
  "IN {numbers}": (parameter) => `= ANY(${parameter}::bigint[])`,
  "{texts}": (parameter) => `(SELECT unnest(${parameter}::text[]) COLLATE "C" AS value)`,
};

interface Statement {
  readonly text: string;
  /** Whether the statement takes the scope's name, as its last parameter. */
  readonly hasScope: boolean;
}

export class Statements {
  readonly schema: string;
  readonly format: number;
  readonly #cache = new Map<string, Statement>();

  constructor(schema: string, format: number) {
    this.schema = schema;
    this.format = format;
  }

  expand(sql: string): Statement {
    let statement = this.#cache.get(sql);
    if (statement === undefined) {
      let parameterCount = 0;
      const text = this.#expandTables(sql).replace(
        /\?|IN \{(texts|numbers)\}|\{texts\}/g,
        (placeholder) => PARAMETERS[placeholder]?.(`$${++parameterCount}`) as string,
      );
      statement = {
        text: text.replaceAll("{scope}", `$${parameterCount + 1}::text`),
        hasScope: text.includes("{scope}"),
      };
      this.#cache.set(sql, statement);
    }
    return statement;
  }

  /** For statements that go to the server together, and so can have no parameters. */
  script(sql: string, scope: string): string {
    return this.#expandTables(sql).replaceAll("{scope}", () => pg.escapeLiteral(scope));
  }

  #expandTables(sql: string): string {
    return expandTables(sql, this.format, (name) => `"${this.schema}".${name}`)
      .replaceAll("{now}", NOW)
      .replaceAll("IN {{", "= ANY(ARRAY(")
      .replaceAll("}}", "))");
  }
}
