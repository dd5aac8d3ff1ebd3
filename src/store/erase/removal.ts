// An edit, a deletion and the erasure of a person are all a `Removal`. `plan.ts` works out what one changes in a
// thread, and `spread.ts` follows its text to rows, files and other threads.
import type { Entry, MessageEntry, Named, Origin, Quote } from "../../agent/history.ts";
import type { Source } from "../../agent/sources.ts";
import type { Revision, Taken } from "../shapes/input.ts";
import { MARKS } from "./wording.ts";

export type Target = { message: string; person?: undefined } | { person: string; message?: undefined };

export interface Removal {
  /** Absent where a thread holds no copy, and has only read what another thread wrote. */
  target?: Target;
  /** The text that replaces what is cut, such as `(deleted)`. */
  mark: string;
  /** What an edited message reads now. */
  remaining?: Revision & { kind: "edit" };
  /** The ids of the files that an edited message still has. */
  keptFiles?: string[];
  /** Further words to cut, which this thread got from another thread or from a row. */
  taken?: Taken;
  /** What the target's own message, and a quote of it, become. */
  replaceMessage(entry: MessageEntry): MessageEntry | Promise<MessageEntry>;
  replaceQuote(quote: Quote): Quote;
  /** Replaces the target's line in a tool's result. By default the mark does. */
  line?: string;
  /** Takes a person's name off an entry that is not their text. */
  replaceName?(entry: Entry): Entry;
}

export const isTarget = (
  target: Target | undefined,
  message: string | undefined,
  author: string | undefined,
): boolean =>
  target !== undefined && (target.person === undefined ? message === target.message : author === target.person);

/** Whether a text with this source copies the target. A source with `seen` was only in the model's view. */
export const isCopyOf = (target: Target | undefined, { seen, message, author }: Source): boolean =>
  !seen && isTarget(target, message, author);

/** Whether a quote or a file was taken from the target. */
export const isQuoteOf = (target: Target | undefined, { of }: { of?: Origin }): boolean =>
  of !== undefined && isTarget(target, of.id, of.author);

/** An emptied message stays in the history, so that the user's and the model's turns still alternate. */
const emptied = ({ request }: MessageEntry, author: Named, text: string): MessageEntry => ({
  kind: "message",
  author,
  sent: "",
  request,
  text,
  erased: true,
});

/** A removal that leaves only its mark. `author` replaces the name on each message. */
export const wholeRemoval = (target: Target | undefined, mark: string, author?: Named): Removal => ({
  target,
  mark,
  replaceMessage: (entry) => emptied(entry, author ?? entry.author, mark),
  replaceQuote: ({ kind }) => ({ kind, text: mark }),
});

export const deletionOf = (message: string): Removal => wholeRemoval({ message }, MARKS.deleted);

export const cutOf = (taken: Taken): Removal => ({ ...wholeRemoval(undefined, taken.mark), taken });
