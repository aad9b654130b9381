// Parses the two ways to write a folder on another machine. No message repeats an address, since it may hold a
// password.
import { posix } from "node:path";
import { invalidSettingError } from "../../errors.js";

export interface SshAddress {
  /** What `ssh` is given: a host, or `user@host`. */
  readonly destination: string;
  readonly host: string;
  readonly port: string | undefined;
  /** The folder's path. A relative one starts at the home folder. */
  readonly path: string;
  /** The same text for every way of writing the address. */
  readonly location: string;
}

const MAX_PORT = 65_535;
const USER_AND_HOST = String.raw`(?:(?<user>[^/:]+)@)?(?<host>\[[^\]/]+\]|[^/:@]+)`;
const URL_FORM = new RegExp(String.raw`^ssh://${USER_AND_HOST}(?::(?<port>\d{1,5}))?(?<path>/.*)?$`, "is");
const SCP_FORM = new RegExp(`^${USER_AND_HOST}:(?!//)(?<path>.*)$`, "s");
/**
 * A user or a host that matches these cannot be taken for an option of ssh, nor for a command if ssh's configuration
 * hands it to a shell.
 */
const PLAIN_USER = /^\w[\w.@+-]*$/;
const PLAIN_HOST = /^(\w[\w.+-]*|\[[\da-f:.]+(%\w+)?\])$/i;

function decodeUrlPath(encoded: string): string {
  try {
    return decodeURIComponent(encoded).replace(/^\/~(?=\/|$)/, "~");
  } catch {
    throw invalidSettingError(
      "In an ssh:// address, write a % as %25. Or use user@host:path, which takes the path as it is.",
    );
  }
}

export function parseSshAddress(address: string): SshAddress {
  if (/^(ssh:\/\/[^/]*:[^/]*@|[^/@[]*:[^/]*@[^/]*:)/i.test(address))
    throw invalidSettingError("An ssh address cannot hold a password. Use a key, or let ssh ask for it.");
  const isUrl = /^ssh:\/\//i.test(address);
  const { user, host, port, path: rawPath = "" } = (isUrl ? URL_FORM : SCP_FORM).exec(address)?.groups ?? {};
  const isValidPort = port === undefined || (Number(port) > 0 && Number(port) <= MAX_PORT);
  if (host === undefined || !PLAIN_HOST.test(host) || !PLAIN_USER.test(user ?? "any") || !isValidPort)
    throw invalidSettingError("An ssh remote must look like user@host:path or ssh://user@host:port/path.");
  const decodedPath = isUrl ? decodeUrlPath(rawPath) : rawPath;
  if (decodedPath === "" || decodedPath.includes("\0"))
    throw invalidSettingError(
      "An ssh remote must name a folder, as in user@host:notes. For the whole home folder, write user@host:~.",
    );
  if (/^~[^/]/.test(decodedPath))
    throw invalidSettingError("An ssh remote cannot start with ~user. Write that folder's whole path.");

  const path = posix.normalize(decodedPath.replace(/^~/, ".")).replace(/(?<=.)\/$/, "");
  const login = user === undefined ? "" : `${user}@`;
  return {
    destination: login + host.replace(/^\[|\]$/g, ""),
    host,
    port,
    path,
    location: `ssh://${login}${host}${port === undefined ? "" : `:${port}`}${path.startsWith("/") ? path : `/~/${path}`}`,
  };
}
