// The parsed flags of `noclobber check`.
import type { Level, Model } from "@noclobber/anomaly";

export interface CheckFlags {
  model?: Model;
  json?: boolean;
  html?: string;
  follow?: boolean;
  horizon?: number;
  maxFindings?: number;
  require: Level | "serializable";
  strict?: boolean;
  read?: string[];
  write?: string[];
  abortAtOrBelow?: Level;
  requireApprovalAtOrBelow?: Level;
}
