import { checkOneOf, checkWholeNumber } from "@noclobber/errors";
import { DEFAULT_MAX_FINDINGS } from "./limits.js";
import { MODELS, type Model } from "./trace.js";

/** Options of `analyze`. */
export interface AnalyzeOptions {
  /** The trace's model. By default its field names decide. */
  model?: Model | undefined;
  /** The most findings to list, though one of each kind found is always kept. Default 1,000; `Infinity` lists all. */
  maxFindings?: number | undefined;
}

export function checkModelOption({ model }: AnalyzeOptions): Model | undefined {
  return model === undefined ? undefined : checkOneOf("model", model, MODELS);
}

export function checkMaxFindingsOption({ maxFindings = DEFAULT_MAX_FINDINGS }: AnalyzeOptions): number {
  return checkWholeNumber("maxFindings", maxFindings, 0, Infinity);
}
