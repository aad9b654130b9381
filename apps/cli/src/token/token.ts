import { hasCode } from "@noclobber/errors";
import { effectiveAccess, prepareStore, resolveLocations } from "@noclobber/mcp/internal/store";
import type { Memory } from "@noclobber/memory";
import {
  checkTokenOptions,
  createToken,
  listTokens,
  openNamed,
  requiresToken,
  revokeToken,
  storeOf,
} from "@noclobber/memory/internal";
import { EXIT, type ExitCode } from "../errors.js";
import { findStore } from "../memory/find-store.js";
import { printError, printJson, printLines, printWarning } from "../terminal/output.js";
import type { CreateFlags, TokenFlags } from "./flags.js";
import { renderCreated, renderRevoked, renderTokens } from "./text.js";

/** Opens the store that `noclobber mcp` would serve with the same flags and variables. */
async function withStore<Value>(
  flags: TokenFlags,
  mayCreate: boolean,
  use: (whole: Memory) => Promise<Value>,
): Promise<Value> {
  const { store, serverFile } = findStore(flags);
  if (mayCreate && serverFile !== undefined)
    prepareStore(resolveLocations(serverFile, undefined), [effectiveAccess(serverFile)]);
  const { whole } = await openNamed({ store }, { create: mayCreate }, () => import("@noclobber/memory-postgres"));
  try {
    return await use(whole);
  } finally {
    await whole.close();
  }
}

/** Only the token goes to stdout, so that a shell can capture it. */
export async function runCreate({ agent, scope, readOnly, ...flags }: CreateFlags): Promise<ExitCode> {
  const options = { agent, scope, readOnly };
  checkTokenOptions(options);
  await withStore(flags, true, async (whole) => {
    const isFirst = !(await requiresToken(whole));
    const created = await createToken(whole, options);
    if (flags.json) return printJson(created);
    printLines([created.token]);
    for (const note of renderCreated(created, storeOf(whole).driver.location, isFirst)) printWarning(note);
  });
  return EXIT.good;
}

export async function runList(flags: TokenFlags): Promise<ExitCode> {
  await withStore(flags, false, async (whole) => {
    const tokens = await listTokens(whole);
    const isRequired = await requiresToken(whole);
    if (flags.json) printJson({ tokens, requires_token: isRequired });
    else printLines(renderTokens(tokens, isRequired));
  });
  return EXIT.good;
}

export async function runRevoke(idOrSecret: string, flags: TokenFlags): Promise<ExitCode> {
  try {
    const revoked = await withStore(flags, false, (whole) => revokeToken(whole, idOrSecret));
    if (flags.json) printJson(revoked);
    else printLines([renderRevoked(revoked)]);
    return EXIT.good;
  } catch (error) {
    if (!hasCode(error, "not_found")) throw error;
    printError(error.code, error.message, flags.json === true);
    return EXIT.bad;
  }
}
