export interface Postgres {
  readonly url: string;
  readonly port: number;
  readonly folder: string;
  /** Ends every server process at once, with no shutdown, as a crash does. */
  crash(): Promise<void>;
  start(): Promise<void>;
  stop(): Promise<void>;
}

export function startPostgres(): Promise<Postgres>;
