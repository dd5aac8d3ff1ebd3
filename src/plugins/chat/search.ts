// `chat__search`: the platform's messages, and the requests and answers in the bot's own stored threads.
import { z } from "zod";
import { optionalText } from "../../lib/arguments.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import { localTime } from "../../lib/time.ts";
import {
  type Aliases,
  type Channel,
  channelKey,
  type Found,
  type Host,
  type Place,
  type Scope,
  type SearchRange,
  type Source,
} from "../../port/index.ts";
import { lookUpNames, lookUpPossibleNames } from "./aliases.ts";
import { type Audience, filterReadable } from "./audience.ts";
import { withoutBlocked } from "./blocked.ts";
import { labelOf, lineWriter, type Shown, sourcesOf, toResult, withoutCards, zoneOf } from "./lines.ts";
import { findNamed, personIdIn } from "./people.ts";
import { findSource, TARGET_CHARS } from "./places.ts";
import { parseBefore, parseSince } from "./since.ts";

const HITS = 30;
const HIT_CHARS = 500;

export const searchParameters = z.object({
  query: optionalText(200).describe("One or two keywords"),
  channel: optionalText(TARGET_CHARS).describe("#name, to search no other"),
  from: optionalText(100).describe("The author's name or id. `query` may then be left out"),
  since: optionalText(50).describe("A date, or a span such as 7d"),
  before: optionalText(50).describe("A date, or the time that a result gave"),
});
type SearchArgs = z.output<typeof searchParameters>;

export const NARROWING = ["channel", "from", "since", "before"] as const;

type Hit = Shown & { id?: string; place: Place; sources: Source[] };

const isSameThread = (a: Place, b: Place): boolean => a.channel === b.channel && a.thread === b.thread;

/** Older stores have no message id for an answer, so those are matched by thread, author and time. */
const isSameMessage = (stored: Hit, live: Hit): boolean =>
  stored.id
    ? stored.id === live.id && stored.place.channel === live.place.channel
    : isSameThread(stored.place, live.place) &&
      (stored.author ? stored.author.id === live.author?.id : live.author?.bot === true) &&
      Math.abs(stored.at - live.at) < MINUTE;

async function listSources(audience: Audience): Promise<Channel[]> {
  const { channels, here } = audience;
  // `list` gives no DMs. Add this DM if it has threads, since its other threads can hold hits.
  const own = here.place.direct && here.place.thread !== here.place.channel ? [here] : [];
  return filterReadable(audience, [...own, ...(await channels.list(here.place.guild))]);
}

export async function lookUpSearchAliases(audience: Audience, args: SearchArgs, wanted: string[]): Promise<Aliases> {
  const named = args.channel && (await findSource(audience, args.channel));
  return {
    channel: await (named
      ? lookUpNames(audience, named, wanted)
      : lookUpPossibleNames(audience, await listSources(audience), wanted)),
  };
}

async function findAuthor(host: Host, audience: Audience, from: string): Promise<string> {
  const id = personIdIn(from);
  if (id) return id;
  const { person, refusal } = await findNamed(host, audience, from);
  if (person) return person.id;
  throw refusal ?? new ThreadlingError("arguments", "`from` is nobody's name here.", "Give an id, or leave it out.");
}

async function searchLive(
  host: Host,
  { channels }: Audience,
  sources: Channel[],
  { here, words, ...range }: SearchRange & { here: Place; words: string[] },
): Promise<Found<Hit>> {
  const found = await channels.search(sources, words, range);
  const { from, before = Number.POSITIVE_INFINITY } = range;
  // Skip the asking thread: the model has it already, and the request itself contains the words.
  const wanted = found.hits.filter(
    ({ place, author, at }) => !isSameThread(place, here) && (!from || author.id === from) && at < before,
  );
  const hits = (await withoutCards(host.past, wanted))
    // Match an edited hit again, since the words may have been in a tool line that was stripped.
    .filter((hit) => wanted.includes(hit) || words.every((word) => hit.text.toLowerCase().includes(word.toLowerCase())))
    .map((hit) => ({ ...hit, sources: sourcesOf(hit) }));
  return { ...found, hits };
}

export async function search(host: Host, audience: Audience, args: SearchArgs, scope: Scope): Promise<object> {
  const [zone, now] = [zoneOf(scope), Date.now()];
  const words = args.query?.match(/[^\s"“”]+/g) ?? [];
  const narrowing = NARROWING.filter((name) => args[name]);
  if (!words.length && !narrowing.length)
    throw new ThreadlingError("arguments", "`query` has no words.", "Give a few that the message holds.");
  const query = {
    here: scope.place,
    words,
    since: args.since ? parseSince(args.since, zone, now) : undefined,
    before: args.before ? parseBefore(args.before, zone, now) : undefined,
    from: args.from && (await findAuthor(host, audience, args.from)),
    limit: HITS,
  };
  const named = args.channel && (await findSource(audience, args.channel));
  const sources = named ? [named] : await listSources(audience);
  // The store also covers the asking DM or private thread, which a platform may be unable to search.
  const byKey = new Map([...(named ? [] : [audience.here]), ...sources].map((one) => [channelKey(one.place), one]));
  const searching = host.past.search({ ...query, places: [...byKey.values()].map(({ place }) => place) });
  const [stored, live] = await Promise.all([
    searching,
    searchLive(host, audience, sources, query).catch(async (error: unknown): Promise<Found<Hit>> => {
      if (!(await searching).hits.length) throw error;
      return { hits: [], gaps: [`Only my own threads were searched. ${explain(error)}`] };
    }),
  ]);

  const onlyStored = stored.hits.filter((hit) => !live.hits.some((other) => isSameMessage(hit, other)));
  const all = (await withoutBlocked<Hit>(host, [...live.hits, ...onlyStored]))
    .flatMap((hit: Hit) => {
      const source = byKey.get(channelKey(hit.place));
      return source ? { ...hit, source } : [];
    })
    .sort((a, b) => b.at - a.at);
  const hits = all.slice(0, HITS);
  for (const hit of hits) hit.link ??= await audience.channels.linkTo?.(hit.place, hit.id);
  const stop = Math.max(live.before ?? 0, stored.before ?? 0, ...all.slice(HITS).map(({ at }) => at + 1));
  // If all hits share one millisecond, step past it, or the next page would repeat this one.
  const next = stop === query.before ? stop - 1 : stop;
  const period = live.since === undefined ? "" : ` back to ${localTime(live.since, zone)}`;
  const older = period && query.since === undefined ? ", and from my own threads of any age" : "";
  const toLine = lineWriter(zone);
  return toResult(
    [
      `${hits.length} messages${words.length ? " with all of those words" : ""}, newest first, from the ${sources.length} channels that may be read here${period}${older}. Times are in ${zone}.`,
      ...live.gaps,
      ...stored.gaps,
      next > 0 && `There may be older ones. For those, call again with before: "${new Date(next).toJSON()}".`,
      !hits.length && adviceFor(words, narrowing),
    ],
    hits.map((hit) => ({ text: toLine(hit, HIT_CHARS, { in: labelOf(hit.source) }), sources: hit.sources })),
    hits.map(({ source }) => source),
  );
}

/** Advises the model to widen the search. The tool cannot do so itself, since the rules judged only these arguments. */
function adviceFor(words: string[], narrowing: string[]): string | undefined {
  if (!words.length) return undefined;
  if (!narrowing.length) return "Try fewer or other words, or name a channel.";
  return `To search everywhere, call again with only \`query\`, and no ${narrowing.map((name) => `\`${name}\``).join(" or ")}.`;
}
