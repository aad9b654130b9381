// A store's clock that moves only when it is told to, so that leases and keys expire at the same step in every replay.
import type { Driver, Precondition, Program, Section, Session } from "@noclobber/memory/internal";
import { override } from "./flaws.js";

export interface Clock {
  /** In milliseconds. */
  readonly now: number;
}

/** Replaces the column `now` in every row, which is how a session learns the time once its transaction is open. */
function sessionWithClock(clock: Clock, session: Session): Session {
  return override(session, {
    *all<Row>(sql: string, ...values: unknown[]): Program<Row[]> {
      const rows = yield* session.all<Row>(sql, ...values);
      return rows.map((row) => ("now" in Object(row) ? { ...row, now: clock.now } : row));
    },
    inScope: (scope) => sessionWithClock(clock, session.inScope(scope)),
  });
}

/**
 * The server would compare `validUntil` with its own clock, by which every simulated time is long past. So the limit is
 * kept only if it has passed by the simulated clock too.
 */
function preconditionWithClock({ now }: Clock, precondition: Precondition): Precondition {
  return (precondition.validUntil ?? Infinity) <= now ? precondition : { ...precondition, validUntil: null };
}

export function driverWithClock(clock: Clock, real: Driver): Driver {
  function timed<Value>(section: Section<Value>): Section<Value> {
    return (session, head) => section(sessionWithClock(clock, session), { ...head, now: clock.now });
  }
  const tryAppend = real.tryAppend?.bind(real);
  return override(real, {
    readCommitted: (program, options) =>
      real.readCommitted((session) => program(sessionWithClock(clock, session)), options),
    read: (section, options) => real.read(timed(section), options),
    write: (section, options) => real.write(timed(section), options),
    tryAppend:
      tryAppend &&
      ((batch, precondition, options) => tryAppend(batch, preconditionWithClock(clock, precondition), options)),
  });
}
