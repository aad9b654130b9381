// Classifies the errors of a connection or a server: which are worth a retry, and how to explain the rest to the user.

import { errorCode } from "@noclobber/errors";
import { diskFull, NoclobberError, storeLocked } from "@noclobber/memory/internal";

/** The messages of a server or pooler that has no connection to spare. Poolers give these under any SQLSTATE. */
const TOO_MANY_CONNECTIONS = /max(imum)? ?client|too many (clients|connections)|no more connections/i;
const BAD_CERTIFICATE = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_|ERR_TLS_CERT/;

/** An error from the server has a severity, and its SQLSTATE as its code. One from the socket has only a code. */
type ServerError = Error & { readonly severity?: string; readonly code?: string };

const LOCK_NOT_AVAILABLE = "55P03";
const DISK_FULL = "53100";
const READ_ONLY_TRANSACTION = "25006";
/** A shutdown or a start is under way, or there are too many connections. */
const NOT_READY = /^(57P0|53300)/;
/** A connection exception, the timeout of an idle transaction, or a statement whose completion is unknown. */
const CONNECTION_LOST = /^(08|25P03|40003)/;
/** Corrupt data or a corrupt index, a broken constraint, or a missing table or column. */
const DAMAGED = /^(XX00[12]|23|42P01|42703)/;

/** An error of the connection or the server, as opposed to one of a program that ran on it. */
export class Failure {
  readonly cause: ServerError;
  /** The SQLSTATE, or null if the server said nothing. */
  readonly sqlState: string | null;
  /** Whether the server gave no answer in time. */
  readonly isSilence: boolean;
  /** The server or a pooler hung up in the midst of a statement. Whatever reason it gave, that may have committed. */
  readonly #hasHungUp: boolean;

  constructor(cause: ServerError, when: "connecting" | "statement" | "silence") {
    this.cause = cause;
    // The caller's pool may come from another copy of `pg`, so its class tells nothing.
    this.sqlState = cause.severity === undefined ? null : (cause.code ?? null);
    this.isSilence = when === "silence";
    this.#hasHungUp = when === "statement" && (cause.severity === "FATAL" || cause.severity === "PANIC");
  }

  static throwFromConnecting(cause: Error): never {
    throw new Failure(cause, "connecting");
  }

  static throwFromStatement(cause: Error): never {
    throw new Failure(cause, "statement");
  }

  static silence(milliseconds: number): Failure {
    return new Failure(new Error(`it gave no answer for ${Math.round(milliseconds)} ms`), "silence");
  }

  /** The server has answered that it is starting, stopping or full. */
  get isUnready(): boolean {
    return this.sqlState !== null && (NOT_READY.test(this.sqlState) || TOO_MANY_CONNECTIONS.test(this.reason));
  }

  /** The connection died, or the server is not ready. */
  get isOutage(): boolean {
    if (this.sqlState === null) return !this.#isBadCertificate;
    return this.#hasHungUp || this.isUnready || CONNECTION_LOST.test(this.sqlState);
  }

  /** The server is a standby. During a failover, a new connection may reach the primary. */
  get isReadOnly(): boolean {
    return this.sqlState === READ_ONLY_TRANSACTION;
  }

  /** A deadlock, a serialization failure, or a table that a migration replaced under a reader. */
  get isTransient(): boolean {
    return /^(40P01|40001|42P01)/.test(this.sqlState ?? "");
  }

  get reason(): string {
    return this.cause.message || String(this.cause.code);
  }

  get #isBadCertificate(): boolean {
    return BAD_CERTIFICATE.test(errorCode(this.cause));
  }

  get #advice(): string {
    if (this.#isBadCertificate)
      return "Name the server's certificate authority with sslrootcert=FILE in the URL. To encrypt without checking who answers, as psql does under sslmode=require, use sslmode=no-verify.";
    if (this.isReadOnly) return "Connect to the primary server.";
    if (/extension/.test(this.reason))
      return "The store needs pg_trgm, and with an embedder pgvector. Have an administrator install and create them.";
    return "Check the URL, and the role's privileges.";
  }

  toUserError(location: string, timeout: number): NoclobberError {
    const state = this.sqlState ?? "";
    const options = { cause: this.cause };
    if (this.isOutage)
      return new NoclobberError(
        "store_unreachable",
        `Cannot reach ${location}: ${this.reason}. Nothing was written; check the server, and try again.`,
        options,
      );
    if (state === LOCK_NOT_AVAILABLE) return storeLocked(location, timeout);
    if (state === DISK_FULL) return diskFull(location, this.cause);
    if (DAMAGED.test(state))
      return new NoclobberError(
        "store_corrupt",
        `${location} is damaged (${this.reason}). Restore it from a backup.`,
        options,
      );
    return new NoclobberError("cannot_access", `Cannot use ${location}: ${this.reason}. ${this.#advice}`, options);
  }
}
