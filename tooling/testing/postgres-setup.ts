import { startPostgres } from "./postgres.js";

/** One server for all service tests. Each store has a schema of its own. */
export default async function setup(project) {
  const server = await startPostgres();
  project.provide("postgres", { url: server.url, folder: server.folder });
  return server.stop;
}
