import { startPgBouncer, startPostgres } from "./postgres.js";

/** One server for all service tests, with a pooler in front of it. Each store has a schema of its own. */
export default async function setup(project) {
  // The tests leave thousands of tables behind, which are never used again.
  const server = await startPostgres({ options: "-c autovacuum=off" });
  // A session keeps the plans of every schema that it has used, and looks through them whenever any table is created.
  const pooler = await startPgBouncer(server, { server_lifetime: 5 }).catch(async (error) => {
    await server.stop();
    throw error;
  });
  project.provide("postgres", { url: server.url, pooledUrl: pooler.url, folder: server.folder });
  return () => pooler.stop().finally(server.stop);
}
