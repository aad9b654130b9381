// The parsed flags of `noclobber stress`.

export interface StressFlags {
  seeds?: number;
  seed?: number;
  mutants?: boolean;
  list?: boolean;
  json?: boolean;
  file?: string;
  replay?: string;
  strategy?: "exhaustive" | "reduced" | "pct" | "random";
}
