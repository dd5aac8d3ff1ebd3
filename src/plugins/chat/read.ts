// `chat__read` and `chat__search`.
import type { JsonObject } from "../../agent/model.ts";
import type { Scope } from "../../agent/scope.ts";
import { channelKey } from "../../agent/scope.ts";
import type { ToolResult } from "../../agent/tool.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { asData, clip } from "../../lib/text.ts";
import { localTime } from "../../lib/time.ts";
import type { Aliases } from "../../lib/when.ts";
import type { Channel, Posted } from "../../port/platform.ts";
import { addressOf } from "../../store/place.ts";
import { optionalText, requiredText } from "../common.ts";
import { namesOf, namesOfAny } from "./aliases.ts";
import { type Audience, readable } from "./audience.ts";
import { sourceFor, TARGET_CHARS } from "./places.ts";
import { parseSince } from "./since.ts";

const MESSAGES = { usual: 100, most: 3000 };
const HITS = 30;
const QUERY_CHARS = 200;
/** Of each text in a message that was not asked for by its link. */
const SHOWN_CHARS = { read: 2000, hit: 500 };

const zoneOf = ({ person }: Scope): string => person.timezone ?? "UTC";
const labelOf = ({ name, place }: Channel): string => (place.direct ? "this DM" : `#${name ?? place.channel}`);

function sinceIn(args: JsonObject, scope: Scope): number | undefined {
  const since = optionalText(args, "since", 50);
  return since === undefined ? undefined : parseSince(since, zoneOf(scope), Date.now());
}

function limitIn(args: JsonObject, usual: number): number {
  const limit = Number(args.limit || usual);
  if (Number.isInteger(limit) && limit > 0) return Math.min(limit, MESSAGES.most);
  throw new ThreadlingError("arguments", "`limit` is not a count.", `Give a number from 1 to ${MESSAGES.most}.`);
}

/** One line of JSON, so that no text can pass for another message or another author. */
function lineOf(message: Posted, zone: string, chars: number, more: object): string {
  const { at, author, text, quotes, files, replies, link } = message;
  const shown = (part: string): string =>
    part.length > chars ? `${clip(part, chars)} [cut: read its link for the rest]` : part;
  return asData({
    ...more,
    at: localTime(at, zone).replace(` ${zone}`, ""),
    from: `${author.name} (${author.bot ? "bot " : ""}${author.id})`,
    text: shown(text) || undefined,
    quotes: quotes?.map((quote) => ({ ...quote, text: shown(quote.text) })),
    files: files.length ? files.map(({ name }) => name) : undefined,
    replies: replies || undefined,
    link,
  });
}

const resultOf = (lines: (string | false | undefined)[], sources: Channel[]): ToolResult => ({
  outcome: "ok",
  text: lines.filter(Boolean).join("\n"),
  tainted: true,
  private: sources.some((source) => !source.public),
});

const targetIn = (audience: Audience, args: JsonObject): Promise<Channel> =>
  sourceFor(audience, optionalText(args, "target", TARGET_CHARS));

async function channelIn(audience: Audience, args: JsonObject): Promise<Channel | undefined> {
  const named = optionalText(args, "channel", TARGET_CHARS);
  return named ? sourceFor(audience, named) : undefined;
}

async function everySource(audience: Audience): Promise<Channel[]> {
  const { channels, here } = audience;
  // The list has no DMs, and one that is made of threads has others than the asking one.
  const own = here.place.direct && here.place.thread !== here.place.channel ? [here] : [];
  return readable(audience, [...own, ...(await channels.list(here.place.guild))]);
}

export async function readAliases(audience: Audience, args: JsonObject, wanted: string[]): Promise<Aliases> {
  return { target: await namesOf(audience, await targetIn(audience, args), wanted) };
}

export async function searchAliases(audience: Audience, args: JsonObject, wanted: string[]): Promise<Aliases> {
  const named = await channelIn(audience, args);
  return {
    channel: await (named
      ? namesOf(audience, named, wanted)
      : namesOfAny(audience, await everySource(audience), wanted)),
  };
}

export async function read(audience: Audience, args: JsonObject, scope: Scope): Promise<ToolResult> {
  const zone = zoneOf(scope);
  const since = sinceIn(args, scope);
  const limit = limitIn(args, since === undefined ? MESSAGES.usual : MESSAGES.most);
  const before = optionalText(args, "before", 50);
  const source = await targetIn(audience, args);
  const page = await audience.channels.read(source, { since, before, limit });
  const isLinked = ({ id }: Posted): boolean => id === source.message;
  const period = since === undefined ? "" : ` since ${localTime(since, zone)}`;
  return resultOf(
    [
      `${page.messages.length} messages in ${labelOf(source)}${period}, oldest first. Times are in ${zone}.`,
      page.before && `Older ones were left out. For those, call again with before: "${page.before}".`,
      source.message &&
        !before &&
        !page.messages.some(isLinked) &&
        "The linked message is not among them. It may have been deleted.",
      !source.message && page.messages.some(({ replies }) => replies) && "For a message's replies, read its link.",
      ...page.messages.map((message) =>
        isLinked(message)
          ? lineOf(message, zone, Infinity, { linked: true })
          : lineOf(message, zone, SHOWN_CHARS.read, {}),
      ),
    ],
    [source],
  );
}

export async function search(audience: Audience, args: JsonObject, scope: Scope): Promise<ToolResult> {
  const zone = zoneOf(scope);
  const words = requiredText(args, "query", QUERY_CHARS).match(/[^\s"“”]+/g);
  if (!words) throw new ThreadlingError("arguments", "`query` has no words.", "Give a few that the message holds.");
  const since = sinceIn(args, scope);
  const named = await channelIn(audience, args);
  const sources = named ? [named] : await everySource(audience);
  const found = await audience.channels.search(sources, words, { since, limit: HITS });

  const byKey = new Map(sources.map((source) => [channelKey(source.place), source]));
  const hits = found.hits.flatMap((hit) => {
    const source = byKey.get(channelKey(hit.place));
    // The request itself holds the words, and the model has its own thread already.
    return source && addressOf(hit.place) !== addressOf(scope.place) ? [{ hit, source }] : [];
  });
  const period = found.since === undefined ? "" : ` back to ${localTime(found.since, zone)}`;
  return resultOf(
    [
      `${hits.length} messages with all of those words, newest first, from the ${sources.length} channels that may be read here${period}. Times are in ${zone}.`,
      found.hits.length >= HITS && "There may be older ones. Add a word, or name a channel.",
      ...found.gaps,
      !hits.length && "Try fewer or other words, or name a channel.",
      ...hits.map(({ hit, source }) => lineOf(hit, zone, SHOWN_CHARS.hit, { in: labelOf(source) })),
    ],
    hits.map(({ source }) => source),
  );
}
