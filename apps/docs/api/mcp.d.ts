import { McpServer } from '@modelcontextprotocol/server';
import type { Memory } from '@noclobber/memory';

/** The server for one client, to connect to a transport of your own. Closing it leaves the memory open. */
export function createMemoryServer(memory: Memory, options?: ServerOptions): McpServer;

/** Options of `createMemoryServer`. */
export type ServerOptions = Settings;

interface Settings {
    /** Who is writing, for history and for other agents' notices. Default: the client's name. */
    agent?: string | undefined;
    /** Keeps the graph and all keys under this label. */
    namespace?: string | undefined;
    /** A read whose reply would be larger is paged. Default 1,000,000. */
    maxReplyBytes?: number | undefined;
}
