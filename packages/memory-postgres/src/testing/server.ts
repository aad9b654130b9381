// The driver's own tests reach the shared server directly, with no pooler between.
import { randomUUID } from "node:crypto";
import { openWithSeams } from "@noclobber/memory/internal";
import { postgres } from "@noclobber/memory-postgres";
import { SHARED_SERVER_OPTIONS } from "@noclobber-tooling/testing/stores";
import pg from "pg";
import { expect, inject, onTestFinished } from "vitest";

export const SERVER = inject("postgres").url;

export const newName = () => `test_${randomUUID().replaceAll("-", "")}`;
export const newStore = (server = SERVER) => `${server}?schema=${newName()}`;
export const schemaOf = (url) => new URL(url).searchParams.get("schema");

export function failure(code, message = /./) {
  return expect.objectContaining({ code, message: expect.stringMatching(message) });
}

export async function open(url, options = {}, seams = {}) {
  const memory = await openWithSeams(
    typeof url === "string" ? postgres(url) : url,
    { ...SHARED_SERVER_OPTIONS, ...options },
    seams,
  );
  onTestFinished(() => memory.close());
  return memory;
}

export async function sql(text, url = SERVER) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

/** Gives the new database's URL. */
export async function newDatabase(clauses = "") {
  const name = newName();
  await sql(`CREATE DATABASE ${name} ${clauses}`);
  return SERVER.replace(/postgres$/, name);
}

/** The same object, with some of its members replaced. */
export function overriding(real, members) {
  const bound = (name) => (typeof real[name] === "function" ? real[name].bind(real) : real[name]);
  return new Proxy(real, { get: (_, name) => (name in members ? members[name] : bound(name)) });
}

/** Seams that replace members of the session in each write that takes the lock. `change` gives the replacements. */
export function overrideUnderLock(change) {
  const driver = (real) =>
    overriding(real, {
      write: (section, options) =>
        real.write((session, head) => section(overriding(session, change(session)), head), options),
    });
  return { driver };
}

/** Seams that pass each statement of a write that takes the lock through `rewrite`. */
export function rewriteStatements(rewrite) {
  return overrideUnderLock((session) => ({ all: (text, ...values) => session.all(rewrite(text), ...values) }));
}
