// Follows a project's log, for a program that polls it.
import { isWithin, lstatIfExists, realPath } from "./disk.js";
import { withFileError } from "./errors.js";
import { type LogEntry, type LogEvent, toLogEntry, withUnrecordedChanges } from "./log.js";
import { type LogRecord, logDaysBetween, Records } from "./store/records.js";
import { folderStore, MAX_AGE_MS, recordPath, type Store, versionPath } from "./store/store.js";

interface Journal {
  /** A string that changes whenever the journal's file does. */
  readonly signature: string;
  readonly records: readonly LogRecord[];
}

/** Parses a day's journal again only once it has changed, and never creates the store. */
export class LogFollower {
  readonly #folder: string;
  readonly #project: string;
  readonly #store: Store;
  #journals: readonly Journal[] = [];
  #events: readonly LogEvent[] = [];

  constructor(storeFolder: string, project: string) {
    this.#folder = storeFolder;
    this.#project = realPath(project);
    this.#store = folderStore(storeFolder);
  }

  /** The project's events, oldest first. It returns the same list for as long as no journal has changed. */
  events(): readonly LogEvent[] {
    const journals = withFileError("read", "the guard's store", () => this.#readJournals());
    const isSame =
      journals.length === this.#journals.length &&
      journals.every((journal, index) => journal === this.#journals[index]);
    if (!isSame) this.#events = withUnrecordedChanges(journals.flatMap(({ records }) => records));
    this.#journals = journals;
    return this.#events;
  }

  /** One of the events, with its lines. */
  entry(event: LogEvent): LogEntry {
    return withFileError("read", "the guard's store", () => toLogEntry(event, new Records(this.#store)));
  }

  #readJournals(): Journal[] {
    if (lstatIfExists(versionPath(this.#folder)) === undefined) return [];
    this.#store.open();
    const now = Date.now();
    return logDaysBetween(now - MAX_AGE_MS, now).flatMap((day) => {
      // The signature is taken before the read, so a record that is added in between is read at the next poll.
      const stats = lstatIfExists(recordPath(this.#folder, "log", day));
      if (stats === undefined) return [];
      const signature = `${day} ${stats.ino} ${stats.size} ${stats.mtimeMs}`;
      return (
        this.#journals.find((known) => known.signature === signature) ?? { signature, records: this.#readDay(day) }
      );
    });
  }

  #readDay(day: string): LogRecord[] {
    return new Records(this.#store).logOfDay(day).filter(({ path }) => isWithin(this.#project, path));
  }
}
