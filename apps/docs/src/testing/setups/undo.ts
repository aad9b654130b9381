/** The page's first block exports this variable. A reader keeps one shell, but the test starts one for each block. */
export function setUp({ env }) {
  env.NOCLOBBER_STORE = "agents.db";
}
