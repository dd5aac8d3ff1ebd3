// `chat__read` and `chat__search`.
import { z } from "zod";
import { optionalText, requiredText } from "../../lib/arguments.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { asData, clip } from "../../lib/text.ts";
import { localTime } from "../../lib/time.ts";
import {
  type Aliases,
  type Channel,
  channelKey,
  type Place,
  type Posted,
  type Scope,
  type Source,
  toolResult,
} from "../../port/index.ts";
import { lookUpNames, lookUpPossibleNames } from "./aliases.ts";
import { type Audience, filterReadable } from "./audience.ts";
import { findSource, TARGET_CHARS } from "./places.ts";
import { parseSince } from "./since.ts";

const MESSAGES = { usual: 100, most: 3000 };
const HITS = 30;
/** Of more messages than this, the start that their links share is given once. */
const WHOLE_LINKS = 10;
/** Where a message's text and quotes are cut, unless the call names that message by its link. */
const SHOWN_CHARS = { read: 2000, hit: 500 };

const since = optionalText(50).describe("Rarely needed. Such as 7d");

export const readParameters = z.object({
  target: optionalText(TARGET_CHARS).describe("#name or a message's link; default this channel"),
  since,
  // Takes any value, since models send "" or 0 to mean the default.
  limit: z.unknown().optional().meta({ type: "integer" }),
  before: optionalText(50).describe("Rarely needed. The next page's id, from a result"),
});
export const searchParameters = z.object({
  query: requiredText(200),
  channel: optionalText(TARGET_CHARS).describe("Rarely needed. #name, to search no other"),
  since,
});
type ReadArgs = z.output<typeof readParameters>;
type SearchArgs = z.output<typeof searchParameters>;

const isSameThread = (a: Place, b: Place): boolean => a.channel === b.channel && a.thread === b.thread;
const zoneOf = ({ person }: Scope): string => person.timezone ?? "UTC";
const labelOf = ({ name, place }: Channel): string => (place.direct ? "this DM" : `#${name ?? place.channel}`);

function parseLimit(given: unknown, usual: number): number {
  const limit = Number(given || usual);
  if (Number.isInteger(limit) && limit > 0) return Math.min(limit, MESSAGES.most);
  throw new ThreadlingError("arguments", "`limit` is not a count.", `Give a number from 1 to ${MESSAGES.most}.`);
}

/**
 * Gives each message as one line of JSON, so that no text can pass for another message or another author. An author's
 * id comes with their first line, and again where another of that name has written since. `stem` is left out of links.
 */
function lineWriter(zone: string, stem = ""): (message: Posted, chars: number, more?: object) => string {
  const ids = new Map<string, string>();
  return ({ at, author, text, quotes, files, replies, link }, chars, more) => {
    const shown = (part: string): string =>
      part.length > chars ? `${clip(part, chars)} [cut: read its link for the rest]` : part;
    const isKnown = ids.get(author.name) === author.id;
    ids.set(author.name, author.id);
    return asData({
      ...more,
      at: localTime(at, zone).replace(` ${zone}`, ""),
      from:
        isKnown && !author.name.includes("(")
          ? author.name
          : `${author.name} (${author.bot ? "bot " : ""}${author.id})`,
      text: shown(text) || undefined,
      quotes: quotes?.map((quote) => ({ ...quote, text: shown(quote.text) })),
      files: files.length ? files.map(({ name }) => name) : undefined,
      replies: replies || undefined,
      link: stem && link.startsWith(stem) ? `…${link.slice(stem.length)}` : link,
    });
  };
}

/** A message as one line of a result. */
type Copy = { message: Posted; text: string };

/** `channels` are those whose names or messages it shows. */
function toResult(remarks: (string | false | undefined)[], copies: Copy[], channels: Channel[]): object {
  const heading = remarks.filter(Boolean).join("\n");
  const firstLine = heading.split("\n").length;
  const sources = copies.flatMap(({ message: { id, author, place, quotes = [] } }, n): Source[] => [
    { author: author.id, message: id, channel: place.channel, thread: place.thread, line: firstLine + n },
    ...quotes.flatMap(({ of }) => (of ? { author: of.author, message: of.id, line: firstLine + n } : [])),
  ]);
  const text = [heading, ...copies.map(({ text }) => text)].join("\n");
  return toolResult({ text, sources, tainted: true, private: channels.some((channel) => !channel.public) });
}

async function listSources(audience: Audience): Promise<Channel[]> {
  const { channels, here } = audience;
  // `list` gives no DMs. Add this DM if it has threads, since its other threads can hold hits.
  const own = here.place.direct && here.place.thread !== here.place.channel ? [here] : [];
  return filterReadable(audience, [...own, ...(await channels.list(here.place.guild))]);
}

export async function lookUpReadAliases(audience: Audience, args: ReadArgs, wanted: string[]): Promise<Aliases> {
  return { target: await lookUpNames(audience, await findSource(audience, args.target), wanted) };
}

export async function lookUpSearchAliases(audience: Audience, args: SearchArgs, wanted: string[]): Promise<Aliases> {
  const named = args.channel && (await findSource(audience, args.channel));
  return {
    channel: await (named
      ? lookUpNames(audience, named, wanted)
      : lookUpPossibleNames(audience, await listSources(audience), wanted)),
  };
}

export async function read(audience: Audience, args: ReadArgs, scope: Scope): Promise<object> {
  const zone = zoneOf(scope);
  const since = args.since ? parseSince(args.since, zone, Date.now()) : undefined;
  const limit = parseLimit(args.limit, since === undefined ? MESSAGES.usual : MESSAGES.most);
  const { before } = args;
  const source = await findSource(audience, args.target);
  const page = await audience.channels.read(source, { since, before, limit });
  const isLinked = ({ id }: Posted): boolean => id === source.message;
  const stem = page.messages.length > WHOLE_LINKS ? page.messages[0]?.link.replace(/\/[^/]*$/, "") : undefined;
  const toLine = lineWriter(zone, stem);
  const period = since === undefined ? "" : ` since ${localTime(since, zone)}`;
  return toResult(
    [
      `${page.messages.length} messages in ${labelOf(source)}${period}, oldest first. Times are in ${zone}.`,
      stem && `In each link, write ${stem} in place of the …`,
      page.before && `Older ones were left out. For those, call again with before: "${page.before}".`,
      ...(page.gaps ?? []),
      source.message &&
        !before &&
        !page.messages.some(isLinked) &&
        "The linked message is not among them. It may have been deleted.",
      !source.message && page.messages.some(({ replies }) => replies) && "For a message's replies, read its link.",
    ],
    page.messages.map((message) => ({
      message,
      text: isLinked(message) ? toLine(message, Infinity, { linked: true }) : toLine(message, SHOWN_CHARS.read),
    })),
    [source],
  );
}

export async function search(audience: Audience, args: SearchArgs, scope: Scope): Promise<object> {
  const zone = zoneOf(scope);
  const words = args.query.match(/[^\s"“”]+/g);
  if (!words) throw new ThreadlingError("arguments", "`query` has no words.", "Give a few that the message holds.");
  const since = args.since ? parseSince(args.since, zone, Date.now()) : undefined;
  const named = args.channel && (await findSource(audience, args.channel));
  const sources = named ? [named] : await listSources(audience);
  const found = await audience.channels.search(sources, words, { since, limit: HITS });

  const byKey = new Map(sources.map((source) => [channelKey(source.place), source]));
  const hits = found.hits.flatMap((hit) => {
    const source = byKey.get(channelKey(hit.place));
    // The request itself holds the words, and the model has its own thread already.
    return source && !isSameThread(hit.place, scope.place) ? [{ hit, source }] : [];
  });
  const toLine = lineWriter(zone);
  const orNarrow = named ? "" : ", or name a channel";
  const period = found.since === undefined ? "" : ` back to ${localTime(found.since, zone)}`;
  return toResult(
    [
      `${hits.length} messages with all of those words, newest first, from the ${sources.length} channels that may be read here${period}. Times are in ${zone}.`,
      found.hits.length >= HITS && `There may be older ones. Add a word${orNarrow}.`,
      ...found.gaps,
      !hits.length && `Try fewer or other words${named ? ", or leave out `channel`" : orNarrow}.`,
    ],
    hits.map(({ hit, source }) => ({
      message: hit,
      text: toLine(hit, SHOWN_CHARS.hit, { in: labelOf(source) }),
    })),
    hits.map(({ source }) => source),
  );
}
