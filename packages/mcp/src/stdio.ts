// Serves one client on stdin and stdout.
import { once } from "node:events";
import { Transform } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { INVALID_REQUEST, type JSONRPCMessage } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { pluralize } from "@noclobber/text";
import { log } from "./log.js";
import { buildServer } from "./server.js";
import type { Session } from "./session.js";

/**
 * This is far above the largest value, so a value that is too large gets a tool error. The limit is there because a
 * message is in memory several times while it is handled.
 */
const MAX_MESSAGE_BYTES = 2 ** 25;
/** How much of each end of a refused message is kept, to find its id. */
const END_BYTES = 1000;
const NEWLINE = 0x0a;
/** Clients write the id either before the parameters or after them. */
const LEADING_ID = /^\s*\{[^{[]*?"id"\s*:\s*(?:(-?\d+)|"([^"\\]*)")/;
const TRAILING_ID = /"id"\s*:\s*(?:(-?\d+)|"([^"\\]*)")[^{}[\]]*\}\s*$/;

/** The error reply to a message that is too long, given its first and last bytes. */
function tooLongError(start: Buffer, end: Buffer): JSONRPCMessage {
  const [, number, text] = LEADING_ID.exec(start.toString()) ?? TRAILING_ID.exec(end.toString()) ?? [];
  const id = number === undefined ? text : Number(number);
  const message = `The message is over ${pluralize(MAX_MESSAGE_BYTES, "byte")}, so nothing was done. Split it over several calls.`;
  log(message);
  return { jsonrpc: "2.0", ...(id !== undefined && { id }), error: { code: INVALID_REQUEST, message } };
}

/** Passes lines on, and drops one that is too long. The SDK would close the connection there, without a reply. */
function limitLines(refuse: (reply: JSONRPCMessage) => void): Transform {
  let parts: Buffer[] = [];
  let length = 0;
  /** The start of the line, once it is known to be too long. Then `parts` has only its latest bytes. */
  let start: Buffer | undefined;
  return new Transform({
    transform(chunk: Buffer, _, done) {
      for (let offset = 0; offset < chunk.length; ) {
        const newline = chunk.indexOf(NEWLINE, offset);
        const part = chunk.subarray(offset, newline === -1 ? undefined : newline + 1);
        offset += part.length;
        length += part.length;
        parts.push(part);
        if (length > MAX_MESSAGE_BYTES) {
          start ??= Buffer.concat(parts, END_BYTES);
          parts = [Buffer.concat(parts.slice(-2)).subarray(-END_BYTES)];
        }
        if (newline === -1) break;
        if (start === undefined) this.push(Buffer.concat(parts));
        else refuse(tooLongError(start, Buffer.concat(parts)));
        parts = [];
        length = 0;
        start = undefined;
      }
      done();
    },
  });
}

/** Serves one client until its input ends or `stopped` resolves. */
export async function serveOnStdio(session: Session, stopped: Promise<unknown>): Promise<void> {
  const lines = limitLines((reply) => void transport.send(reply).catch(({ message }) => log(message)));
  // The SDK would drop the calls that are under way when its input ends. A script that pipes them in expects answers.
  const input = process.stdin.pipe(lines, { end: false });
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: 2 * MAX_MESSAGE_BYTES });
  const served = serveStdio(({ era }) => buildServer(session, era === "modern"), {
    transport,
    onerror: ({ message }) => log(message),
  });
  // The transport pauses its input when it closes for a reason of its own.
  await Promise.race([stopped, once(process.stdin, "end"), once(input, "pause")]);
  process.stdin.destroy();
  // A message takes no more than one turn of the event loop to reach its tool, and an answer to be sent.
  await setImmediate();
  await session.idle();
  await setImmediate();
  await served.close();
}
