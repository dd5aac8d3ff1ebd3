// Messages as the lines of a tool's result.
import { asData, clip } from "../../lib/text.ts";
import { localTime } from "../../lib/time.ts";
import { type Channel, type Past, type Posted, type Scope, type Source, toolResult } from "../../port/index.ts";

/** The fields of a message that a line shows. A message from the bot's store may have no link. */
export type Shown = Pick<Posted, "at" | "text" | "quotes" | "replies"> &
  Partial<Pick<Posted, "files" | "link">> & {
    /** Absent for the bot's own stored answer. */
    author?: Pick<Posted["author"], "id" | "name"> & { bot?: boolean };
  };

export interface Line {
  text: string;
  sources: Source[];
}

export const zoneOf = ({ person }: Scope): string => person.timezone ?? "UTC";
export const labelOf = ({ name, place }: Channel): string => (place.direct ? "this DM" : `#${name ?? place.channel}`);

export const sourcesOf = ({ id, author, place, quotes = [] }: Posted): Source[] => [
  { author: author.id, message: id, channel: place.channel, thread: place.thread },
  ...quotes.flatMap(({ of }) => (of ? { author: of.author, message: of.id } : [])),
];

/**
 * Formats each message as one line of JSON, so that its text cannot imitate another message or author. An author's id
 * is shown on their first line, and again after a namesake's line. `stem` is a common prefix to omit from links.
 */
export function lineWriter(zone: string, stem = ""): (message: Shown, chars: number, more?: object) => string {
  const ids = new Map<string, string>();
  function nameOf({ id, name, bot }: NonNullable<Shown["author"]>): string {
    const isKnown = ids.get(name) === id;
    ids.set(name, id);
    return isKnown && !name.includes("(") ? name : `${name} (${bot ? "bot " : ""}${id})`;
  }
  return ({ at, author, text, quotes, files = [], replies, link }, chars, more) => {
    const shown = (part: string): string =>
      part.length > chars ? `${clip(part, chars)} [cut: read its link for the rest]` : part;
    return asData({
      ...more,
      at: localTime(at, zone).replace(` ${zone}`, ""),
      // `nameOf` adds the id to any name that contains a bracket, so nobody can imitate this label.
      from: author ? nameOf(author) : "you (the assistant)",
      text: shown(text) || undefined,
      quotes: quotes?.map((quote) => ({ ...quote, text: shown(quote.text) })),
      files: files.length ? files.map(({ name }) => name) : undefined,
      replies: replies || undefined,
      link: stem && link?.startsWith(stem) ? `…${link.slice(stem.length)}` : link,
    });
  };
}

/** `channels` are the channels that the result quotes or names. If any is not public, the result is private. */
export function toResult(remarks: (string | false | undefined)[], lines: Line[], channels: Channel[]): object {
  const heading = remarks.filter(Boolean).join("\n");
  const firstLine = heading.split("\n").length;
  const sources = lines.flatMap(({ sources }, n) => sources.map((source) => ({ ...source, line: firstLine + n })));
  const text = [heading, ...lines.map(({ text }) => text)].join("\n");
  return toolResult({ text, sources, tainted: true, private: channels.some((channel) => !channel.public) });
}

/** Strips the tool lines from the bot's own messages, and drops its cards, except those that `stays` selects. */
export async function withoutCards(
  past: Past,
  messages: Posted[],
  stays: (message: Posted) => boolean = () => false,
): Promise<Posted[]> {
  const bots = messages.filter(({ author }) => author.bot);
  const answers = new Map<Posted, string | undefined>();
  for (const [channel, place] of new Map(bots.map(({ place }) => [place.channel, place]))) {
    const here = bots.filter((message) => message.place.channel === channel);
    const ids = here.map(({ id }) => id);
    const byId = await past.answersIn(place, ids);
    for (const message of here) answers.set(message, byId.get(message.id));
  }
  return messages.flatMap((message) => {
    const text = answers.get(message);
    if (text) return { ...message, text };
    return text === undefined || stays(message) ? message : [];
  });
}
