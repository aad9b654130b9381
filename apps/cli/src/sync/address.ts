// Tells a folder from a server's address. No message repeats an address, since it may hold a password.
import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import { folder, type Remote, type SshOptions, s3, ssh, webdav } from "@noclobber/sync";
import type { SyncFlags } from "./flags.js";

const AS_FOLDER = "If you mean a folder of that name on this machine, put ./ before it.";
/** A scheme that lacks its slashes, and a drive or a share of Windows, are mistakes and not names of machines. */
const NOT_A_HOST = /^(s3|davs?|ssh|https?|file|[a-z]):|^\\\\/i;

/** As for scp and rsync, a colon before the first slash marks a host. Outside Windows, so does `\\server`. */
function looksLikeAddress(path: string): boolean {
  if (process.platform === "win32") return /^[^/\\]{2,}:/.test(path);
  return /^[^/]*:|^\\\\/.test(path);
}

export function localOf(path: string): string {
  if (!looksLikeAddress(path)) return path;
  throw new NoclobberError(
    "bad_usage",
    `The first argument looks like an address, but it must be a folder on this machine. The remote comes second. ${AS_FOLDER}`,
  );
}

/** As git does with GIT_SSH_COMMAND, a shell reads the user's command. The words that we add stay as they are. */
function sshOptionsOf({ sshCommand, remoteCommand }: SyncFlags): SshOptions {
  if (sshCommand === undefined) return { remoteCommand };
  const words =
    process.platform === "win32" ? sshCommand.trim().split(/ +/) : ["sh", "-c", `exec ${sshCommand} "$@"`, "sh"];
  return { sshCommand: words, remoteCommand };
}

function unusable(problem: string): NoclobberError {
  return new NoclobberError("bad_usage", `${problem} ${AS_FOLDER}`);
}

function sshRemoteOf(address: string, flags: SyncFlags): Remote {
  try {
    return ssh(address, sshOptionsOf(flags));
  } catch (error) {
    throw isNoclobberError(error) ? unusable(error.message) : error;
  }
}

export function remoteOf(address: string, flags: SyncFlags): Remote {
  const scheme = /^([a-z][a-z\d+.-]*):\/\//i.exec(address)?.[1]?.toLowerCase();
  const isAddress = looksLikeAddress(address);
  if (scheme === "ssh" || (scheme === undefined && isAddress && !NOT_A_HOST.test(address)))
    return sshRemoteOf(address, flags);
  if (flags.sshCommand !== undefined || flags.remoteCommand !== undefined)
    throw new NoclobberError(
      "bad_usage",
      "--ssh-command and --remote-command are for a remote such as user@host:path.",
    );
  if (!isAddress) return folder(address);
  if (scheme === "s3") return s3(address);
  if (scheme === "dav" || scheme === "davs") return webdav(address);
  const problem =
    scheme === undefined
      ? "The remote looks like an address that sync cannot reach."
      : `A remote cannot start with ${scheme}://.`;
  throw unusable(`${problem} Use a folder, user@host:path, ssh://, s3://, dav:// or davs://.`);
}
