import fc from "fast-check";
import { expect, test } from "vitest";
import { compareTimes, formatTime, parseDate, parseDecimal } from "./time.js";

test("decimals compare as exact arithmetic does", () => {
  const text = (billionths) => `${billionths / 10n ** 9n}.${String(billionths % 10n ** 9n).padStart(9, "0")}`;
  const near = fc.oneof(fc.bigInt(0n, 2000n), fc.bigInt(0n, 10n ** 12n));
  fc.assert(
    fc.property(fc.bigInt(0n, 10n ** 28n), fc.nat(28), near, near, (big, shift, a, b) => {
      const base = big / 10n ** BigInt(shift);
      const order = compareTimes(parseDecimal(text(base + a)), parseDecimal(text(base + b)));
      expect(Math.sign(order)).toBe(Math.sign(Number(a - b)));
    }),
  );
});

test.for([
  ["12", 12],
  ["012.50", 12.5],
  ["1.5E3", 1500],
  ["1e-7", 1e-7],
  ["0.00000010", "0.0000001"],
  ["9007199254740993", "9007199254740993"],
  ["1.700000000000000001e18", "1700000000000000001"],
  ["18446744073709551615", "18446744073709551615"],
])("%s is read exactly", ([text, instant]) => {
  expect(compareTimes(parseDecimal(text), instant)).toBe(0);
});

test.for(["", "-1", "0x10", "1,5", "1 000", "NaN", "Infinity", "18446744073709551616", "1e999"])(
  "%j is no time",
  (text) => {
    expect(parseDecimal(text)).toBeUndefined();
  },
);

test("dates agree with Date, in any zone", () => {
  const dates = fc.date({ min: new Date("1971-01-01"), max: new Date("9998-01-01"), noInvalidDate: true });
  fc.assert(
    fc.property(dates, fc.constantFrom("Z", "+05:30", "-08:00"), (date, zone) => {
      const text = date.toISOString().replace("Z", zone);
      expect(parseDate(text).instant).toBe(Date.parse(text));
    }),
  );
});

test.for([
  "2026-03-14t09:30:00z",
  "2026-03-14 09:30Z",
  "2026-03-14 09:30:00 UTC",
  "2026-03-14T10:30:00,000+0100",
  "2026-03-14 04:30:00-05",
])("%s is another spelling of one moment", (text) => {
  expect(parseDate(text).instant).toBe(Date.UTC(2026, 2, 14, 9, 30));
});

test.for(["2026-02-29", "2026-13-01", "2026-03-00", "2026-03-14T24:30:00Z", "01/02/2026", "1969-12-31", "0050-01-01"])(
  "%s is no date",
  (text) => {
    expect(parseDate(text)).toBeUndefined();
  },
);

test("a date keeps its nanoseconds", () => {
  const { instant, style } = parseDate("2026-03-14T09:30:00.123456789Z");
  expect(formatTime(instant, style)).toBe("2026-03-14T09:30:00.123456789Z");
  expect(compareTimes(instant, parseDate("2026-03-14T09:30:00.123456790Z").instant)).toBeLessThan(0);
});
