import type { Backend } from '@noclobber/memory';

/** A store on a PostgreSQL server, for `openMemory`. */
export function postgres(url: string, options?: PostgresOptions): Backend;

/** Options of `postgres`. */
export interface PostgresOptions {
    /** The schema that holds the store, and nothing else. Default: the URL's `schema` parameter, or `noclobber`. */
    schema?: string | undefined;
    /** The most connections that it opens. One is held only while a statement or a commit runs. Default 4. */
    connections?: number | undefined;
}
