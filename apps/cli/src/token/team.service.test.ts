// The manual's own nginx config and client configs, with the real nginx and the real clients.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { openMemory } from "@noclobber/memory";
import { createToken, revokeToken } from "@noclobber/memory/internal";
import { ROOT, scratchFolder, write } from "@noclobber-tooling/testing";
import { CLIENT_NAMES, startAgent } from "@noclobber-tooling/testing/agents";
import { startTlsProxy } from "@noclobber-tooling/testing/servers";
import { expect, onTestFinished, test } from "vitest";
import { initializeStatus, startHttp } from "../testing/http.js";

const MANUAL = readFileSync(join(ROOT, "apps/docs/pages/team.md"), "utf8");
const HEADINGS = { claude: "Claude Code", codex: "Codex", gemini: "Gemini CLI", opencode: "opencode" };
const NGINX = /^```nginx\n(.*?)^```/ms.exec(MANUAL)[1];

async function startServer() {
  const store = join(scratchFolder(), "team.db");
  const { port } = await startHttp(["--store", store], {});
  const memory = await openMemory(store);
  onTestFinished(() => memory.close());
  return { port, memory };
}

/** Only the ports and the paths of the certificate differ from the config that it is given. */
async function startProxyTo(server, config = NGINX) {
  const proxy = await startTlsProxy(({ port, certificate, key }) =>
    config
      .replace("listen 443", `listen 127.0.0.1:${port}`)
      .replace("/etc/ssl/memory.crt", certificate)
      .replace("/etc/ssl/memory.key", key)
      .replace(":8731", `:${server.port}`),
  );
  onTestFinished(proxy.stop);
  const url = `https://127.0.0.1:${proxy.port}/mcp`;
  const ca = readFileSync(proxy.authority);
  const statusOf = (token, headers) => initializeStatus(url, token, { ca, servername: "localhost", headers });
  return { ...proxy, url, statusOf };
}

test("behind the manual's proxy, a store with no tokens serves nobody, and one with tokens their holders", async () => {
  const server = await startServer();
  const { statusOf } = await startProxyTo(server);
  expect([await statusOf(), await statusOf(undefined, { host: "localhost" })]).toEqual([403, 403]);
  const control = await startProxyTo(server, NGINX.replace("$server_name", "$host"));
  expect(await control.statusOf(undefined, { host: "localhost" })).toBe(200);

  const { token } = await createToken(server.memory, { agent: "planner" });
  expect([await statusOf(), await statusOf(token)]).toEqual([401, 200]);
  expect(await statusOf(token, { origin: "https://memory.example.com" })).toBe(200);
  expect(await statusOf(token, { origin: "https://other.example.com" })).toBe(403);
});

test.for(process.env.LONG_TESTS ? CLIENT_NAMES : ["claude"])(
  "%s, with the manual's config, writes through the proxy until its token is revoked",
  async (client) => {
    const server = await startServer();
    const proxy = await startProxyTo(server);
    const { id, token } = await createToken(server.memory, { agent: "planner", scope: "web" });
    const section = MANUAL.split(/^#+ /m).find((part) => part.startsWith(`${HEADINGS[client]}\n`));
    const [, path, config] = /`(\S+)`:\n\n<!--[^\n]*\n```(?:json|toml)\n(.*?)^```/ms.exec(section);
    const home = scratchFolder();
    const project = scratchFolder();
    write(path.startsWith("~/") ? home : project, {
      [path.replace("~/", "")]: config.replace("https://memory.example.com/mcp", proxy.url),
    });
    const env = { NOCLOBBER_TOKEN: token, NODE_EXTRA_CA_CERTS: proxy.authority, SSL_CERT_FILE: proxy.authority };
    const args = client === "claude" ? ["--allowedTools", "mcp__memory"] : [];
    const agent = await startAgent(client, { home, project, env, args });
    const put = (key) => agent.mcp("memory", "memory_commit", { changes: [{ key, value: "ship" }] });

    await put("plan");
    await revokeToken(server.memory, id);
    expect(await put("late")).toMatch(/rejected the Authorization header|Authentication required|has been revoked/);
    expect((await server.memory.scope("web").list()).items).toMatchObject([{ key: "plan", agent: "planner" }]);
  },
);
