// What each running agent has been shown, other than whole files.
import { type Agent, agentKey } from "../events.js";
import type { Transcript } from "./steps.js";

/** This is about half a million tokens. Older text is forgotten, and a finding that it could bear on is a suspect. */
const MAX_CHARS_PER_ACTOR = 2_000_000;
const MAX_TOTAL_CHARS = 10_000_000;
/** What an entry costs beside its text. */
const ENTRY_OVERHEAD_CHARS = 100;

export interface ShownText {
  readonly at: number;
  readonly text: string;
  /** The files that the call named. Their lines in `text` count as seen. */
  readonly paths: readonly string[];
}

/** One model's context, while its transcript is being replayed. */
export interface Actor {
  readonly transcript: Transcript;
  /** The texts that the model was shown, oldest first. */
  readonly shown: ShownText[];
  shownChars: number;
  /** Up to this time, it may have seen things that `shown` lacks. */
  unknownUntil: number;
  /** When it last ran a command that may have changed any file. */
  lastUnknownCommandAt: number;
  /** When it last ran a git command that changes the working tree. */
  lastGitCommandAt: number;
}

export class Actors {
  readonly #byTranscript = new Map<Transcript, Map<string | undefined, Actor>>();
  /** The actors that hold shown text, from the one that was shown something longest ago. That one is evicted first. */
  readonly #byActivity = new Set<Actor>();
  /** A session that goes on in a second transcript remembers what the first one showed. */
  readonly #knownAgents = new Set<string>();
  #shownChars = 0;

  getOrCreate(transcript: Transcript, agent: Agent, at: number): Actor {
    const actors = this.#byTranscript.get(transcript) ?? new Map<string | undefined, Actor>();
    const known = actors.get(agent.subagent);
    if (known) return known;
    const unknownUntil = this.#knownAgents.has(agentKey(agent)) ? at : -1;
    const actor: Actor = {
      transcript,
      shown: [],
      shownChars: 0,
      unknownUntil,
      lastUnknownCommandAt: -1,
      lastGitCommandAt: -1,
    };
    this.#knownAgents.add(agentKey(agent));
    this.#byTranscript.set(transcript, actors.set(agent.subagent, actor));
    return actor;
  }

  recordShown(actor: Actor, at: number, text: string, paths: readonly string[] = []): void {
    if (text === "") return;
    actor.shown.push({ at, text, paths });
    actor.shownChars += text.length + ENTRY_OVERHEAD_CHARS;
    this.#shownChars += text.length + ENTRY_OVERHEAD_CHARS;
    this.#byActivity.delete(actor);
    this.#byActivity.add(actor);
    while (actor.shownChars > MAX_CHARS_PER_ACTOR) this.#forgetOldest(actor);
    while (this.#shownChars > MAX_TOTAL_CHARS) {
      const [idlest = actor] = this.#byActivity;
      this.#forgetOldest(idlest);
    }
  }

  /** Forgets the actors of a transcript that is over, and returns them. */
  end(transcript: Transcript): Actor[] {
    const actors = [...(this.#byTranscript.get(transcript)?.values() ?? [])];
    this.#byTranscript.delete(transcript);
    for (const actor of actors) {
      this.#shownChars -= actor.shownChars;
      this.#byActivity.delete(actor);
      actor.shown.length = 0;
    }
    return actors;
  }

  #forgetOldest(actor: Actor): void {
    const { at, text } = actor.shown.shift() as ShownText;
    actor.unknownUntil = Math.max(actor.unknownUntil, at);
    actor.shownChars -= text.length + ENTRY_OVERHEAD_CHARS;
    this.#shownChars -= text.length + ENTRY_OVERHEAD_CHARS;
    if (actor.shown.length === 0) this.#byActivity.delete(actor);
  }
}
