// Where conformance tests put their stores: in SQLite files, unless a setup file has named another back end.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { inject, onTestFinished } from "vitest";
import { scratchFolder } from "./index.ts";
import { listenOnFreePort } from "./ports.js";

export const onPostgres = () => inject("postgres") !== undefined;

/** The name of a store that does not exist yet, as `--store` takes it. PostgreSQL is reached through PgBouncer. */
export function newStoreName() {
  if (!onPostgres()) return join(scratchFolder(), "agents.db");
  return `${inject("postgres").pooledUrl}?schema=test_${randomUUID().replaceAll("-", "")}`;
}

/** What `openMemory` takes for a store's name: a file's path as it is, or a back end for a PostgreSQL URL. */
export const toMemoryTarget = (name) => (name.startsWith("postgres:") ? globalThis.postgresBackend(name) : name);

/** All test files share one PostgreSQL server, where a purge waits for other files' transactions. This gives it time. */
export const SHARED_SERVER_OPTIONS = { lockTimeout: 120_000 };

const DEFAULT_DIMENSIONS = 48;

/** An embedder for tests: texts are near if they share words. Synonyms count as one word. */
export function wordEmbedder(dimensions = DEFAULT_DIMENSIONS, synonyms = { car: "automobile", doctor: "physician" }) {
  const embed = async (texts) => {
    embed.texts.push(...texts);
    return texts.map((text) => {
      const vector = Array(dimensions).fill(0);
      for (const word of text.toLowerCase().match(/[\p{L}\d]+/gu) ?? []) {
        // A hash of the word seeds a pseudo-random vector, and a text's vector is the sum of those of its words.
        let state = 7;
        for (const letter of Object.hasOwn(synonyms, word) ? synonyms[word] : word)
          state = Math.imul(state, 31) + letter.codePointAt(0);
        for (let axis = 0; axis < dimensions; axis++) {
          state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9;
          vector[axis] += (state | 0) / 2 ** 31;
        }
      }
      return vector;
    });
  };
  return Object.assign(embed, { texts: [] });
}

/** An OpenAI-compatible embedding endpoint on loopback, for as long as the running test. Set `status` to make it fail. */
export async function startEmbeddingEndpoint() {
  const endpoint = { status: 200, requests: [] };
  const server = createServer(async (request, response) => {
    const { model, input } = await json(request);
    endpoint.requests.push({ url: request.url, authorization: request.headers.authorization, model, input });
    const data = (await wordEmbedder()(input)).map((embedding, index) => ({ index, embedding })).reverse();
    response
      .writeHead(endpoint.status)
      .end(JSON.stringify(endpoint.status === 200 ? { data } : { error: "slow down" }));
  });
  const port = await listenOnFreePort(server);
  onTestFinished(() => void server.close());
  return Object.assign(endpoint, { url: `http://127.0.0.1:${port}/v1` });
}
