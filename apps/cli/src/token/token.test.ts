import { existsSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";
import { initializeStatus, startHttp } from "../testing/http.js";

const refusal = (status, text) => ({ status, stdout: "", stderr: expect.stringContaining(text) });

test("tokens are created in the store of noclobber mcp, open its port to other machines, and are revoked", async () => {
  const env = { HOME: scratchFolder(), MEMORY_FILE_PATH: "~/memory.jsonl" };
  const run = (...args) => noclobber(args, { env });
  expect(run("mcp", "--http", "0", "--host", "0.0.0.0")).toMatchObject(refusal(2, "[token_required]"));

  const agent = "plan\x1b[2J\nner";
  const created = run("token", "create", "--agent", agent, "--scope", "web", "--read-only");
  expect(created.stdout).toMatch(/^noclobber_[\da-f]{64}\n$/);
  expect(created.stderr).toMatch(/to read the scope "web" of .*memory\.jsonl\.db.*\n.*every HTTP request/);
  const token = created.stdout.trim();
  const server = await startHttp(["--host", "0.0.0.0"], env);
  const statusWith = (secret) => initializeStatus(`http://127.0.0.1:${server.port}/mcp`, secret);
  expect([await statusWith(token), await statusWith(undefined), await statusWith(`${token}0`)]).toEqual([
    200, 401, 401,
  ]);

  const listed = run("token", "list", "--json");
  const [{ id }] = listed.json.tokens;
  expect(listed.json).toEqual({
    tokens: [{ id, agent, scope: "web", read_only: true, created_at: expect.any(String), revoked_at: null }],
    requires_token: true,
  });
  const revoked = run("token", "revoke", id);
  expect(await statusWith(token)).toBe(401);
  const table = run("token", "list").stdout;
  expect(table).toMatch(/plan\\u001b\[2J\\u000aner +web +read-only .* revoked .*\nNo token is valid/);

  server.child.kill("SIGTERM");
  const { status, stderr: log } = await server.ended;
  expect([status, log]).toEqual([0, expect.stringContaining("plain HTTP")]);
  for (const text of [created.stderr, revoked.stdout, table, log])
    expect([text.includes(token.slice(-20)), text.includes("\x1b")]).toEqual([false, false]);
});

test("bad input is refused before any store is created, and an unknown id is exit 1", () => {
  const store = join(scratchFolder(), "team.db");
  const run = (...args) => noclobber([...args, "--store", store], { env: {} });
  expect(run("token", "create", "--agent", "")).toMatchObject(refusal(2, "The agent's name"));
  expect(run("token", "create", "--agent", "a", "--scope", "")).toMatchObject(refusal(2, "The scope's name is empty"));
  expect(run("token", "revoke", "0123")).toMatchObject(refusal(2, "[store_missing]"));
  expect(run("mcp", "--host", "127.0.0.1")).toMatchObject(refusal(2, "give --http PORT too"));
  expect(run("mcp", "--http", "0", "--host", "")).toMatchObject(refusal(2, "Use an IP address"));
  expect(existsSync(store)).toBe(false);

  expect(run("token", "create", "--agent", "a", "--json").json).toMatchObject({
    id: expect.stringMatching(/^[\da-f]{12}$/),
    token: expect.stringMatching(/^noclobber_/),
  });
  expect(run("token", "revoke", "0123")).toMatchObject(refusal(1, "[not_found]"));
});
