// Runs the user's ssh, with `noclobber sync-server` at its other end. The command line holds no path: paths travel in
// messages.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { failedWith } from "@noclobber/errors";
import { NoclobberError } from "../../errors.js";
import type { SshAddress } from "./address.js";
import { Channel, type Handler } from "./channel.js";
import { explainExit } from "./failures.js";
import { ANY_GREETING, PROTOCOL } from "./frames.js";

/** Options of `ssh`. */
export interface SshOptions {
  /** The program that connects, and its first arguments, such as `["ssh", "-i", key]`. Default: `["ssh"]`. */
  sshCommand?: readonly string[] | undefined;
  /** What the far side's shell runs to start noclobber, such as its whole path. Default: `noclobber`. */
  remoteCommand?: string | undefined;
}

/**
 * The first two turn off settings for an interactive login, which would break a stream of bytes. The third ends a
 * silent link after 45 seconds.
 */
const SSH_OPTIONS = ["RemoteCommand=none", "ClearAllForwardings=yes", "ServerAliveInterval=15"];
/** The wait for the server's greeting is long enough to type a password. */
const GREETING_WAIT_MS = 120_000;
/** The server gives up its lock if it hears nothing for several heartbeats. */
export const HEARTBEAT_MS = 10_000;
/** How long to wait for the last output of an ssh that has exited, and for the exit of one whose input was closed. */
const GRACE_MS = 1000;
const MAX_KEPT_OUTPUT_CHARS = 2000;

export class Connection {
  readonly channel: Channel;
  /** Resolves once the server's greeting has arrived. */
  readonly ready: Promise<void>;
  /** Resolves with the cause, once the connection is of no more use. */
  readonly ended: Promise<NoclobberError>;
  hasEnded = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #host: string;
  #resolveEnded!: (failure: NoclobberError) => void;
  #onGreeting!: () => void;
  #isGreeted = false;
  #beforeGreeting = Buffer.alloc(0);
  #stderr = "";
  #timer: NodeJS.Timeout;
  #keepAliveCount = 0;

  constructor({ destination, host, port }: SshAddress, options: SshOptions, handle: Handler) {
    const { sshCommand: [program = "ssh", ...programArgs] = [], remoteCommand = "noclobber" } = options;
    const args = [
      ...programArgs,
      "-T",
      ...SSH_OPTIONS.flatMap((option) => ["-o", option]),
      ...(port === undefined ? [] : ["-p", port]),
      destination,
      `${remoteCommand} sync-server`,
    ];
    const child = spawn(program, args);
    this.#child = child;
    this.#host = host;
    this.channel = new Channel(host, (frame) => child.stdin.write(frame), handle);
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    this.ready = new Promise((resolve, reject) => {
      this.#onGreeting = resolve;
      void this.ended.then(reject);
    });
    const noAnswerMessage = `noclobber on ${host} did not answer. Does a start-up file of its shell wait for input, or start another shell?`;
    this.#timer = setTimeout(() => this.#end(new NoclobberError("remote_error", noAnswerMessage)), GREETING_WAIT_MS);

    // A write to an ssh that has ended fails. Its exit says why.
    child.stdin.on("error", () => {});
    child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-MAX_KEPT_OUTPUT_CHARS);
    });
    child.on("error", (error) => {
      const cause = failedWith(error, "ENOENT") ? "it is not on the PATH" : error.message;
      this.#end(new NoclobberError("invalid_option", `Cannot run ${program}: ${cause}. Install OpenSSH's client.`));
    });
    const onExit = (status: number | null): void =>
      this.#end(explainExit({ host, remoteCommand, status, stderr: this.#stderr, isGreeted: this.#isGreeted }));
    child.on("close", onExit);
    // A master connection that ssh leaves behind can hold the pipes open.
    child.on("exit", (status) => setTimeout(onExit, GRACE_MS, status).unref());
  }

  /** The connection keeps the process alive only while something waits on it. Returns the function that ends the wait. */
  keepAlive(): () => void {
    if (this.#keepAliveCount++ === 0) this.#setHandlesRef("ref");
    return () => {
      if (--this.#keepAliveCount === 0) this.#setHandlesRef("unref");
    };
  }

  keepAliveDuring<T>(work: () => Promise<T>): Promise<T> {
    const release = this.keepAlive();
    return work().finally(release);
  }

  /** Closes the server's input, which makes it exit. */
  close(): Promise<unknown> {
    this.#child.stdin.end();
    const closed = new NoclobberError("remote_unreachable", `The connection to ${this.#host} was closed.`);
    const timer = setTimeout(() => this.#end(closed), GRACE_MS);
    return this.ended.finally(() => clearTimeout(timer));
  }

  #setHandlesRef(method: "ref" | "unref"): void {
    if (this.hasEnded) return;
    const child = this.#child;
    for (const handle of [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket])
      handle[method]();
  }

  #receive(chunk: Buffer): void {
    if (this.hasEnded) return;
    try {
      this.channel.receive(this.#isGreeted ? chunk : this.#afterGreeting(chunk));
    } catch {
      const message = `Something else on ${this.#host} wrote into the connection. Does a start-up file of its shell leave a job that prints?`;
      this.#end(new NoclobberError("remote_error", message));
    }
  }

  /** Skips what the remote shell prints as it starts, and returns what follows the greeting. */
  #afterGreeting(chunk: Buffer): Buffer {
    const output = Buffer.concat([this.#beforeGreeting, chunk]);
    const greeting = ANY_GREETING.exec(output.toString("latin1"));
    this.#beforeGreeting = output.subarray(-MAX_KEPT_OUTPUT_CHARS);
    if (greeting === null) return Buffer.alloc(0);
    const protocol = Number(greeting[1]);
    if (protocol !== PROTOCOL) {
      const whereOlder = protocol < PROTOCOL ? `on ${this.#host}` : "on this machine";
      const message = `noclobber on ${this.#host} speaks sync protocol ${protocol}, and this one speaks ${PROTOCOL}. Upgrade the one ${whereOlder}.`;
      this.#end(new NoclobberError("unsupported_version", message));
      return Buffer.alloc(0);
    }
    this.#isGreeted = true;
    this.#stderr = "";
    clearTimeout(this.#timer);
    this.#timer = setInterval(() => this.channel.call("heartbeat").catch(() => {}), HEARTBEAT_MS).unref();
    this.#onGreeting();
    return output.subarray(greeting.index + greeting[0].length);
  }

  #end(failure: NoclobberError): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    clearTimeout(this.#timer);
    this.#resolveEnded(failure);
    this.channel.close(failure);
    this.#child.kill();
    for (const stream of [this.#child.stdin, this.#child.stdout, this.#child.stderr]) stream.destroy();
  }
}
