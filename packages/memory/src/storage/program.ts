// A program is the work inside one database transaction. It is written once, as a generator, for SQLite, which answers
// at once, and for PostgreSQL, which answers later. `yield*` plays the part of `await`.

/**
 * A program yields a promise wherever it has to wait. On SQLite it therefore runs to its end in one go, and holds the
 * lock no longer than plain calls would. A program may be run again, so it must change nothing outside the database.
 */
export type Program<Value> = Iterable<Promise<unknown>, Value, unknown>;

/**
 * A program that has its value already. Every statement on SQLite makes one, so to save allocations it is its own
 * iterator and its own iterator result.
 */
class Finished<Value> {
  readonly done = true;
  readonly value: Value;

  constructor(value: Value) {
    this.value = value;
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(): this {
    return this;
  }
}

/** A program that gives `value` at once. */
export function done<Value>(value: Value): Program<Value> {
  return new Finished(value);
}

/** Awaits a promise inside a program. */
export function* waitFor<Value>(promise: Promise<Value>): Program<Value> {
  return (yield promise) as Value;
}

/** Runs a program. If it never waits, the result is returned synchronously, and otherwise as a promise. */
export function runProgram<Value>(program: Program<Value>): { value: Value } | Promise<Value> {
  const steps = program[Symbol.iterator]();
  const first = steps.next();
  if (first.done) return { value: first.value };
  return (async () => {
    let step: IteratorResult<Promise<unknown>, Value> = first;
    while (!step.done) {
      step = await step.value.then(
        (value) => steps.next(value),
        (error) => steps.throw?.(error) ?? Promise.reject(error),
      );
    }
    return step.value;
  })();
}
