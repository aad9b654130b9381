export { createMemoryServer, type ServerOptions } from "./server.js";
