import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnFreePort } from "../../ports.js";
import type { Client, Reply } from "./client.ts";
import { Conversation } from "./conversation.ts";

/** The server on loopback that one client process takes for its model. */
export class ScriptedModel {
  url = "";
  /** The server is also the client's proxy, and refuses everything. These are the hosts that were asked for. */
  readonly refusedHosts: string[] = [];
  readonly client: Client;
  #conversations: Conversation[] = [];

  constructor(client: Client) {
    this.client = client;
  }

  /** Listens until the test ends. */
  async listen(): Promise<void> {
    const server = createServer((incoming, response) => {
      this.#handle(incoming, response).catch((error) => this.fail(error));
    });
    server.on("connect", (incoming, socket) => {
      this.refusedHosts.push(incoming.url ?? "");
      socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    // A client that reuses a connection just as the server closes it would wait before it tried again.
    server.keepAliveTimeout = 0;
    const port = await listenOnFreePort(server);
    this.url = `http://127.0.0.1:${port}`;
    onTestFinished(() => {
      server.close();
      server.closeAllConnections();
    });
  }

  /** Each conversation has a prompt of its own, which is how its requests are recognised. */
  newConversation(): Conversation {
    const conversation = new Conversation(`scripted-task-${this.#conversations.length + 1}.`);
    this.#conversations.push(conversation);
    return conversation;
  }

  fail(error: Error): void {
    for (const conversation of this.#conversations) conversation.fail(error);
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!this.client.endpoint.test(incoming.url ?? "")) {
      response.writeHead(404).end();
      return;
    }
    const body = await json(incoming);
    const request = { body, ...this.client.parse(body) };
    // A subagent may inherit its parent's messages, so the latest prompt decides.
    const conversation = this.#conversations.findLast(({ prompt }) =>
      request.messages.some(({ role, text }) => role === "user" && text.includes(prompt)),
    );
    const respond = (reply: Reply) => {
      response.writeHead(200, { "content-type": "text/event-stream" }).end(this.client.encode(reply));
    };
    // A request with no tools is a side job, such as making up a title.
    if (!conversation || request.tools.length === 0) {
      respond({ text: "A title" });
      return;
    }
    response.on("close", () => conversation.abandon(respond));
    conversation.receive(request, respond);
  }
}
