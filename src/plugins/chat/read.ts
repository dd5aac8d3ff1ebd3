// `chat__read`.
import { z } from "zod";
import { optionalText } from "../../lib/arguments.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { localTime } from "../../lib/time.ts";
import type { Aliases, Host, Posted, Scope } from "../../port/index.ts";
import { lookUpNames } from "./aliases.ts";
import type { Audience } from "./audience.ts";
import { withoutBlocked } from "./blocked.ts";
import { labelOf, lineWriter, sourcesOf, toResult, withoutCards, zoneOf } from "./lines.ts";
import { findSource, TARGET_CHARS } from "./places.ts";
import { parseSince } from "./since.ts";

const MESSAGES = { usual: 100, most: 3000 };
/** With more messages than this, the common prefix of their links is stated once. */
const WHOLE_LINKS = 10;
/** Where a message's text and quotes are cut, unless the call names that message by its link. */
const SHOWN_CHARS = 2000;

export const readParameters = z.object({
  target: optionalText(TARGET_CHARS).describe("#name or a message's link; default this channel"),
  since: optionalText(50).describe("A date, or a span such as 7d"),
  // Takes any value, since models send "" or 0 to mean the default.
  limit: z.unknown().optional().meta({ type: "integer" }),
  before: optionalText(50).describe("The next page's id, from a result"),
});
type ReadArgs = z.output<typeof readParameters>;

function parseLimit(given: unknown, usual: number): number {
  const limit = Number(given || usual);
  if (Number.isInteger(limit) && limit > 0) return Math.min(limit, MESSAGES.most);
  throw new ThreadlingError("arguments", "`limit` is not a count.", `Give a number from 1 to ${MESSAGES.most}.`);
}

export async function lookUpReadAliases(audience: Audience, args: ReadArgs, wanted: string[]): Promise<Aliases> {
  return { target: await lookUpNames(audience, await findSource(audience, args.target), wanted) };
}

export async function read(host: Host, audience: Audience, args: ReadArgs, scope: Scope): Promise<object> {
  const zone = zoneOf(scope);
  const since = args.since ? parseSince(args.since, zone, Date.now()) : undefined;
  const limit = parseLimit(args.limit, since === undefined ? MESSAGES.usual : MESSAGES.most);
  const { before } = args;
  const source = await findSource(audience, args.target);
  const page = await audience.channels.read(source, { since, before, limit });
  const isLinked = ({ id }: Posted): boolean => id === source.message;
  const messages = await withoutCards(
    host.past,
    await withoutBlocked(host, page.messages),
    (one) => isLinked(one) || Boolean(one.replies),
  );
  const stem = messages.length > WHOLE_LINKS ? messages[0]?.link.replace(/\/[^/]*$/, "") : undefined;
  const toLine = lineWriter(zone, stem);
  const period = since === undefined ? "" : ` since ${localTime(since, zone)}`;
  return toResult(
    [
      `${messages.length} messages in ${labelOf(source)}${period}, oldest first. Times are in ${zone}.`,
      stem && `In each link, write ${stem} in place of the …`,
      page.before && `Older ones were left out. For those, call again with before: "${page.before}".`,
      ...(page.gaps ?? []),
      source.message &&
        !before &&
        !messages.some(isLinked) &&
        "The linked message is not among them. It may have been deleted.",
      !source.message && messages.some(({ replies }) => replies) && "For a message's replies, read its link.",
    ],
    messages.map((message) => ({
      sources: sourcesOf(message),
      text: isLinked(message) ? toLine(message, Infinity, { linked: true }) : toLine(message, SHOWN_CHARS),
    })),
    [source],
  );
}
