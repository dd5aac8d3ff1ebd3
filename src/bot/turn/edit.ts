// Applies a chat message's edit to its history entry, and to its quotes in other messages.
import { isDeepStrictEqual } from "node:util";
import type { MessageEntry } from "../../agent/history.ts";
import { idFrom } from "../../lib/ids.ts";
import { asData, clip } from "../../lib/text.ts";
import type { Attachment } from "../../port/platform.ts";
import { copiesIn, textOf } from "../../store/erase/plan.ts";
import type { Removal } from "../../store/erase/removal.ts";
import { MARKS } from "../../store/erase/wording.ts";
import type { Revision } from "../../store/shapes/input.ts";
import { withSpeech } from "../speech.ts";
import type { TurnParts } from "./parts.ts";

const LINE_CHARS = 2000;

type Edit = Revision & { kind: "edit" };

/**
 * Distinguishes a message's files even if they share a name. Ignores the URL's query, which is a changing signature.
 */
export const fileIdOf = ({ source }: Attachment): string => idFrom(source.replace(/\?.*/s, ""));

export function removalByEdit(edit: Edit, { session, reader }: Pick<TurnParts, "session" | "reader">): Removal {
  const { message, tagged, quotes: own = [], admitted } = edit;

  async function replaceMessage(given: MessageEntry): Promise<MessageEntry> {
    const entry = withoutRemovedFiles(given, edit.files);
    // An entry without text or an author's name holds only the files of a message that someone replied to.
    if (entry.author.id === entry.author.name && !entry.text && !entry.request) return entry;
    const text = withSpeech(edit.text, entry.files);
    const before = (entry.kept && (await session.readText(entry.kept))?.text) || (entry.edited ?? entry.text);
    const sameText = before === text || (before.endsWith("…") && before === clip(text, before.length));
    const sameQuotes = isDeepStrictEqual(textsOf(own), textsOf(entry.quotes?.filter(({ of }) => !of)));
    if (sameText && sameQuotes) return entry;
    const quotes = [...reader.excerptQuotes(own), ...copiesIn(entry.quotes)];
    return {
      ...entry,
      kept: undefined,
      ...(entry.request ? { text } : reader.excerpt(text)),
      edited: undefined,
      revised: true,
      untrusted: entry.untrusted || !admitted || undefined,
      tagged,
      quotes: quotes.length ? quotes : undefined,
    };
  }

  return {
    target: { message },
    mark: MARKS.edited,
    remaining: edit,
    keptFiles: edit.files.map(fileIdOf),
    line: `${MARKS.edited} ${asData({ from: edit.by.name, text: clip(textOf(edit), LINE_CHARS) })}`,
    replaceMessage,
    replaceQuote: ({ kind, of }) => ({ kind, of, author: edit.by.name, ...reader.excerpt(textOf(edit)) }),
  };
}

const textsOf = (quotes: { text: string }[] = []): string[] => quotes.map(({ text }) => text);

/** An entry from before format 3 has no ids for its files, and does not say which picture is whose. */
function withoutRemovedFiles(entry: MessageEntry, left: Attachment[]): MessageEntry {
  const files = entry.files?.filter(({ id, name }) =>
    left.some((file) => (id ? fileIdOf(file) === id : clip(file.name, 200) === name)),
  );
  if (files?.length === entry.files?.length) return entry;
  const images = entry.images?.filter(({ id }) => files?.some((file) => file.images?.includes(id)));
  return {
    ...entry,
    revised: true,
    files: files?.length ? files : undefined,
    images: images?.length ? images : undefined,
  };
}
