// Arguments that both the reading tools and `memory_commit` take.
import { z } from "zod";

export const KEY = z.string().min(1);
/** A key's version, or null for a key that is absent. */
export const VERSION = z.number().int().min(1).nullable();
