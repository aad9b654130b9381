import type { Suite } from '@noclobber/stress';

/** Every suite, for `runSuite`. */
export const suites: readonly Suite[];
