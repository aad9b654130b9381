import { resolve } from "node:path";
import {
  BOOLEAN,
  checkOptions,
  invalidOption,
  NON_EMPTY_STRING,
  type OptionRule,
  SECRET,
  STRING,
} from "@noclobber/errors";
import { FolderSide } from "./sides/folder/folder.js";
import { type S3Options, S3Side } from "./sides/s3.js";
import type { SshOptions } from "./sides/ssh/connection.js";
import { SshSide } from "./sides/ssh/ssh.js";
import { type WebdavOptions, WebdavSide } from "./sides/webdav.js";
import { asRemote, type Remote } from "./sync.js";

/** Options of `folder`. */
export interface FolderOptions {
  /** Skips the names that Windows cannot hold, as for a share or a drive that it will use. Default: true on Windows. */
  windowsNames?: boolean | undefined;
}

/** Another folder. The first pass creates it, if its parent is there. */
export function folder(path: string, options: FolderOptions = {}): Remote {
  if (typeof path !== "string" || path === "") throw invalidOption("A folder", "a path", path);
  checkOptions("folder()", options, { windowsNames: BOOLEAN });
  return asRemote(new FolderSide(resolve(path), options));
}

const COMMAND: OptionRule = {
  expected: "a program and its arguments, as a list",
  accepts: (value) => Array.isArray(value) && Boolean(value[0]) && value.every((word) => typeof word === "string"),
};

/** `user@host:path` or `ssh://user@host:port/path`, through the user's own `ssh`. That machine needs `noclobber`. */
export function ssh(address: string, options: SshOptions = {}): Remote {
  checkOptions("ssh()", options, { sshCommand: COMMAND, remoteCommand: NON_EMPTY_STRING });
  return asRemote(new SshSide(address, options));
}

/** `s3://bucket/prefix`. What the options leave out comes from the usual `AWS_*` variables. */
export function s3(url: string, options: S3Options = {}): Remote {
  checkOptions("s3()", options, {
    endpoint: STRING,
    region: STRING,
    accessKeyId: STRING,
    secretAccessKey: SECRET,
    sessionToken: SECRET,
  });
  return asRemote(new S3Side(url, options));
}

/** `dav://host/path`, or `davs://` for TLS. Credentials come from the options, the URL, or `WEBDAV_USER` and `WEBDAV_PASSWORD`. */
export function webdav(url: string, options: WebdavOptions = {}): Remote {
  checkOptions("webdav()", options, { username: STRING, password: SECRET });
  return asRemote(new WebdavSide(url, options));
}
