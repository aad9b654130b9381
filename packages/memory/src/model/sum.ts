// The arithmetic of `increment`. Whole numbers add exactly or not at all, and fractions add as JavaScript's do.

/** From this magnitude up, a double has no bits left for a fraction. */
const FRACTION_LIMIT = 2 ** 52;

/** The integer that a number's decimal form shows. Past 2^53, that can differ from its exact binary value. */
function decimalValue(integer: number): bigint {
  return BigInt(integer.toLocaleString("en-US", { useGrouping: false }));
}

/** The sum, or null if rounding would lose some or all of the amount. */
export function exactSum(current: number, amount: number): number | null {
  const sum = current + amount;
  if (!Number.isFinite(sum)) return null;
  if (Number.isSafeInteger(current) && Number.isSafeInteger(amount)) return Number.isSafeInteger(sum) ? sum : null;
  if (Number.isInteger(current) && Number.isInteger(amount))
    return decimalValue(current) + decimalValue(amount) === decimalValue(sum) ? sum : null;
  const isLost = Math.abs(sum) >= FRACTION_LIMIT || (sum === current && amount !== 0);
  return isLost ? null : sum;
}
