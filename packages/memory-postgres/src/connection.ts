// One connection from the pool, for the length of one program. It leaves no state behind in the server's session: no
// setting, prepared statement or lock outlasts a transaction. So a transaction pooler works, and so does a shared pool.
import { Socket } from "node:net";
import { Duplex } from "node:stream";
import pg from "pg";
import { Failure } from "./failures.js";
import { unlessSilent } from "./timeouts.js";

/** The parsers for our queries' results. The caller's pool may have parsers of its own, so none of those is used. */
const PARSERS = new pg.TypeOverrides({ getTypeParser: () => (text: string) => text });
const { INT4, INT8, FLOAT4, FLOAT8, NUMERIC, BOOL } = pg.types.builtins;
for (const type of [INT4, INT8, FLOAT4, FLOAT8, NUMERIC]) PARSERS.setTypeParser(type, Number);
PARSERS.setTypeParser(BOOL, (text) => text === "t");

function ignore(): void {}

export class Connection {
  readonly #client: pg.PoolClient;
  #isBroken = false;
  /** When the statement under way was sent, or null if there is none. */
  #sentAt: number | null = null;

  private constructor(client: pg.PoolClient) {
    this.#client = client;
    // The next statement on a broken connection fails, and is dealt with there.
    client.on("error", ignore);
  }

  static async acquire(pool: pg.Pool, timeoutMs: number): Promise<Connection> {
    const connecting = pool.connect().catch(Failure.throwFromConnecting);
    try {
      return new Connection(await unlessSilent(connecting, timeoutMs));
    } catch (error) {
      connecting.then((late) => late.release(), ignore);
      throw error;
    }
  }

  /** A pool's client is a `pg.Client`, though its type hides the connection. With native bindings it has no stream. */
  get #stream(): Duplex | undefined {
    const stream: unknown = Reflect.get(this.#client, "connection")?.stream;
    return stream instanceof Duplex ? stream : undefined;
  }

  get #bytesRead(): number | undefined {
    const stream = this.#stream;
    return stream instanceof Socket ? stream.bytesRead : undefined;
  }

  /** Gives the rows of the last statement. With no values, `text` may have several. */
  async query<Row>(text: string, values: readonly unknown[], timeoutMs: number): Promise<Row[]> {
    this.#sentAt = performance.now();
    try {
      const answer = this.#client
        .query({ text, values: [...values], types: PARSERS })
        .catch(Failure.throwFromStatement);
      const result = await unlessSilent(answer, timeoutMs, () => this.#bytesRead);
      // Several statements give a list of results, though pg's types do not say so.
      return [result].flat().at(-1)?.rows ?? [];
    } catch (error) {
      this.#isBroken ||= error instanceof Failure && (error.isOutage || error.isReadOnly);
      throw error;
    } finally {
      this.#sentAt = null;
    }
  }

  /** Fails the statement under way if it was sent over `milliseconds` ago, whatever its own timeout. */
  abortIfOlderThan(milliseconds: number): void {
    if (this.#sentAt !== null && performance.now() - this.#sentAt > milliseconds)
      this.#stream?.destroy(Failure.silence(milliseconds).cause);
  }

  async rollBack(timeoutMs: number): Promise<void> {
    if (!this.#isBroken) await this.query("ROLLBACK", [], timeoutMs).catch(() => (this.#isBroken = true));
  }

  release(): void {
    this.#client.release(this.#isBroken);
    if (!this.#isBroken) this.#client.off("error", ignore);
  }
}
