// The bot's own stored threads, as a plug-in reads them. Nothing here decides who may read what.
import type { Named } from "../agent/history.ts";
import type { Place } from "../agent/scope.ts";
import type { Source } from "../agent/sources.ts";
import type { Found, SearchRange } from "./platform.ts";

export interface PastQuery extends SearchRange {
  /** The channels, DMs and private threads to search. A channel does not include its private threads. */
  places: Place[];
  /** The asking thread. What its model still sees is left out. */
  here: Place;
  /** A hit has all of these. */
  words: string[];
}

/** A request to the bot, or its answer. */
export interface PastMessage {
  /** The platform's id for it. An older store may lack it. */
  id?: string;
  at: number;
  place: Place;
  /** Absent for an answer. */
  author?: Named;
  text: string;
  /** Give these to whatever shows the text, so that an edit, a deletion or an erasure reaches that too. */
  sources: Source[];
}

export interface Past {
  search(query: PastQuery): Promise<Found<PastMessage>>;
  /**
   * Maps the ids of the bot's cards, and of its messages with tool lines, to their text without the card or the lines.
   * The text is "" if nothing remains.
   */
  answersIn(place: Place, ids: string[]): Promise<Map<string, string>>;
}
