// Tells a folder from a server's address. No message repeats an address, since it may hold a password.
import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import { folder, type Remote, type SshOptions, s3, ssh, webdav } from "@noclobber/sync";
import type { SyncFlags } from "./flags.js";

const FOLDER_ADVICE = "If you mean a folder of that name on this machine, put ./ before it.";
/** A scheme that lacks its slashes, and a drive or a share of Windows, are mistakes and not names of machines. */
const NOT_A_HOST = /^(s3|davs?|ssh|https?|file|[a-z]):|^\\\\/i;

/** As for scp and rsync, a colon before the first slash marks a host. Outside Windows, so does `\\server`. */
function looksLikeAddress(path: string): boolean {
  if (process.platform === "win32") return /^[^/\\]{2,}:/.test(path);
  return /^[^/]*:|^\\\\/.test(path);
}

/** Returns the local folder's path, or throws if it looks like a remote. */
export function checkLocal(path: string): string {
  if (!looksLikeAddress(path)) return path;
  throw new NoclobberError(
    "bad_usage",
    `The first argument looks like an address, but it must be a folder on this machine. The remote comes second. ${FOLDER_ADVICE}`,
  );
}

/** As git does with GIT_SSH_COMMAND, a shell reads the user's command. The words that we add stay as they are. */
function parseSshOptions({ sshCommand, remoteCommand }: SyncFlags): SshOptions {
  if (sshCommand === undefined) return { remoteCommand };
  const words =
    process.platform === "win32" ? sshCommand.trim().split(/ +/) : ["sh", "-c", `exec ${sshCommand} "$@"`, "sh"];
  return { sshCommand: words, remoteCommand };
}

function badAddressError(problem: string): NoclobberError {
  return new NoclobberError("bad_usage", `${problem} ${FOLDER_ADVICE}`);
}

function parseSshRemote(address: string, flags: SyncFlags): Remote {
  try {
    return ssh(address, parseSshOptions(flags));
  } catch (error) {
    throw isNoclobberError(error) ? badAddressError(error.message) : error;
  }
}

export function parseRemote(address: string, flags: SyncFlags): Remote {
  const scheme = /^([a-z][a-z\d+.-]*):\/\//i.exec(address)?.[1]?.toLowerCase();
  const isAddress = looksLikeAddress(address);
  if (scheme === "ssh" || (scheme === undefined && isAddress && !NOT_A_HOST.test(address)))
    return parseSshRemote(address, flags);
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
  throw badAddressError(`${problem} Use a folder, user@host:path, ssh://, s3://, dav:// or davs://.`);
}
