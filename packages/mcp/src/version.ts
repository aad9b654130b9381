import { createRequire } from "node:module";

/** In the CLI's bundle this finds the CLI's manifest, which has the same version. */
export const VERSION: string = createRequire(import.meta.url)("../package.json").version;
