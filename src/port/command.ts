import type { Person, Place } from "../agent/scope.ts";
import type { Language, Text } from "../lib/language.ts";
import type { Post } from "./platform.ts";

/** A word that works in any thread and as a slash command, and costs no model request. */
export interface Command {
  /** Up to 32 lower-case letters, digits, hyphens and underscores. */
  word: string;
  /** One line of at most 100 characters, for `help`. */
  summary: Text;
  /** Resolves with the answer: Markdown, or posts with buttons. */
  run(context: CommandContext): Text | Post[] | Promise<Text | Post[]>;
  /** Serves buttons whose action is `WORD:VALUE`. Resolves with Markdown for the person who pressed. */
  click?(context: CommandContext, value: string): Text | Promise<Text>;
}

/** The person is admitted at that place. */
export interface CommandContext {
  person: Person;
  place: Place;
  /** The language of the bot's own words at that place. */
  language: Language;
}
