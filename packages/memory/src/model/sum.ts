// The arithmetic of `increment`. Whole numbers add exactly or not at all, and fractions add as JavaScript's do.

/** From this magnitude up, a double has no bits left for a fraction. */
const NO_FRACTIONS = 2 ** 52;

/** The integer that a number's decimal form shows. Past 2^53, that can differ from its exact binary value. */
function asWritten(whole: number): bigint {
  return BigInt(whole.toLocaleString("en-US", { useGrouping: false }));
}

/** The sum, or null if rounding would lose some or all of the amount. */
export function exactSum(held: number, amount: number): number | null {
  const sum = held + amount;
  if (!Number.isFinite(sum)) return null;
  if (Number.isSafeInteger(held) && Number.isSafeInteger(amount)) return Number.isSafeInteger(sum) ? sum : null;
  if (Number.isInteger(held) && Number.isInteger(amount))
    return asWritten(held) + asWritten(amount) === asWritten(sum) ? sum : null;
  const isLost = Math.abs(sum) >= NO_FRACTIONS || (sum === held && amount !== 0);
  return isLost ? null : sum;
}
