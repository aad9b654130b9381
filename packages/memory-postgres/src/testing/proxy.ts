// A network between a client and a server, which a test can break at a chosen statement.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** What a client sends to commit: one call, which commits by itself, or the end of a transaction that holds the lock. */
export const APPEND = "append_batch(";
export const COMMIT = "COMMIT\0";

/** The message with which a server ends a session. */
function fatalError({ code, message }) {
  const fields = Buffer.from(`SFATAL\0C${code}\0M${message}\0\0`);
  const header = Buffer.from("E0000");
  header.writeInt32BE(4 + fields.length, 1);
  return Buffer.concat([header, fields]);
}

/** Resolves once the server has run the statement, and is ready for another. */
function answerTo(upstream, bytes) {
  return new Promise((resolve) => {
    upstream.on("data", (reply) => reply.includes("Z\0\0\0\x05") && resolve()).resume();
    upstream.write(bytes);
  }).finally(() => upstream.destroy());
}

class NetworkProxy {
  /** The server's URL. A change applies to new connections. */
  target;
  isDown = false;
  /** While true, no byte passes either way, and no connection closes. */
  isSilent = false;
  /** The errors with which the next connections are turned away. */
  refusals = [];
  connections = 0;
  #trap = null;
  #sockets = new Set();
  #server = createServer({ allowHalfOpen: true }, (client) => this.#accept(client));

  async start(target) {
    this.target = target;
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => {
      this.#server.close();
      this.reset();
    });
    return this;
  }

  get url() {
    return this.target.replace(/:\d+\//, `:${this.#server.address().port}/`);
  }

  /**
   * Holds back the next statement that has this text. It resolves with three functions. `deliver` passes the statement
   * on, and drops the answer. `cut` ends the client's connection, and `drop` ends the server's.
   */
  hold(text) {
    return new Promise((resolve) => (this.#trap = { text, resolve }));
  }

  /** Ends all connections. */
  reset() {
    for (const socket of this.#sockets) socket.destroy();
  }

  #accept(client) {
    this.connections++;
    this.#sockets.add(client.on("error", () => {}));
    if (this.isDown) return void client.destroy();
    const refusal = this.refusals.shift();
    if (refusal !== undefined) return void client.once("data", () => client.end(fatalError(refusal)));

    const upstream = connect(new URL(this.target).port, "127.0.0.1");
    this.#sockets.add(upstream.on("error", () => {}));
    let isHeld = false;
    const isOpen = () => !isHeld && !this.isSilent;
    for (const socket of [client, upstream]) socket.setNoDelay();
    upstream.on("data", (bytes) => isOpen() && client.write(bytes));
    upstream.on("close", () => isOpen() && client.end());
    for (const event of ["end", "close"]) client.on(event, () => isOpen() && upstream.end());
    client.on("data", (bytes) => {
      if (!isOpen()) return;
      if (this.#trap === null || !bytes.includes(this.#trap.text)) return void upstream.write(bytes);
      isHeld = true;
      this.#trap.resolve({
        deliver: () => answerTo(upstream, bytes),
        cut: (error) => (error === undefined ? client.destroy() : client.end(fatalError(error))),
        drop: () => upstream.destroy(),
      });
      this.#trap = null;
    });
  }
}

/** It runs for as long as the test. */
export function startProxy(target) {
  return new NetworkProxy().start(target);
}
