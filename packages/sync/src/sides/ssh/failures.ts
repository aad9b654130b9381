// Explains to the user why an ssh process ended.
import { NoclobberError } from "../../errors.js";

export interface Exit {
  readonly host: string;
  readonly remoteCommand: string;
  /** The exit status, or null if ssh was killed. */
  readonly status: number | null;
  readonly stderr: string;
  /** Whether noclobber had started on the other machine. */
  readonly isGreeted: boolean;
}

/** ssh exits with this status when it fails itself. Any other status is that of the remote shell. */
const SSH_FAILED_STATUS = 255;
const CANNOT_RUN_STATUSES = [126, 127];
const MAX_QUOTED_LINES = 3;

export function explainExit({ host, remoteCommand, status, stderr, isGreeted }: Exit): NoclobberError {
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim() !== "");
  const said = lines.length === 0 ? "" : ` It said: "${lines.slice(-MAX_QUOTED_LINES).join(" ")}".`;
  if (isGreeted)
    return new NoclobberError("remote_unreachable", `The connection to ${host} was lost.${said} Sync again.`);
  if (status === SSH_FAILED_STATUS || status === null) {
    // These are not tried again: a server may ban a machine that keeps failing to log in.
    if (/Permission denied|Host key verification failed|Too many authentication failures/.test(stderr))
      return new NoclobberError(
        "permission_denied",
        `ssh could not log in to ${host}.${said} Check that ssh alone can.`,
      );
    return new NoclobberError(
      "remote_unreachable",
      `ssh could not reach ${host}.${said} Check the address, and sync again.`,
    );
  }
  if (/unknown command 'sync-server'/.test(stderr))
    return new NoclobberError(
      "unsupported_version",
      `noclobber on ${host} is too old to sync over ssh. Upgrade it there.`,
    );
  if (CANNOT_RUN_STATUSES.includes(status) || /not recognized as|command not found/i.test(lines.at(-1) ?? "")) {
    return new NoclobberError(
      "remote_program_missing",
      `${host} could not run ${remoteCommand}.${said} Install noclobber there. If it is installed, it or Node is not on the PATH that ssh gives a command: name them with --remote-command.`,
    );
  }
  return new NoclobberError(
    "remote_error",
    `${remoteCommand} on ${host} ended with status ${status} before it answered.${said} Check that it runs there.`,
  );
}
