// The parsed flags of `noclobber audit`.

export interface AuditFlags {
  since?: number;
  json?: boolean;
  patch?: boolean;
}
