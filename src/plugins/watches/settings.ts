import { z } from "zod";
import { reportUnknownAgents } from "../../lib/automation.ts";
import type { Packed } from "../../lib/language.ts";
import { reportRepeatedNames } from "../../lib/report.ts";
import { agentName, channelAddress, count, id, placeOf, text } from "../../lib/schemas.ts";
import type { OptionsSpec, Place, Source } from "../../port/index.ts";

export const PER_MINUTE = 10;
/** All authors together get this many times the rate of one, so that a crowd of accounts is limited too. */
export const AUTHORS_AT_FULL_RATE = 5;

const watch = z.strictObject({
  name: text.regex(/^.{1,64}$/, "Use up to 64 characters.").describe("Unique among the watches."),
  channel: channelAddress.describe("The channel that it watches: slack:CHANNEL_ID or discord:CHANNEL_ID."),
  from: z.array(id).optional().describe("Only messages of these people, bots, roles or user groups."),
  contains: z.array(text).optional().describe("Only messages that hold one of these texts, in any letter case."),
  prompt: text.describe("What to do with each message."),
  agent: agentName,
  perMinute: count
    .optional()
    .describe(
      `The most tasks that one author starts in a minute. All together start ${AUTHORS_AT_FULL_RATE} times as many. Default ${PER_MINUTE}.`,
    ),
});

type Written = z.infer<typeof watch>;

export interface Watch extends Required<Omit<Written, "channel" | "agent">> {
  place: Place;
  agent?: string;
  /** The id of the person who made it in chat, in which case `name` is random. Null for a watch in agent.json. */
  owner: string | null;
  ownerName?: string;
  /** For a watch made in chat: the version of its row when it was read, and the sources of its texts. */
  version?: number;
  sources?: Source[];
  /** Messages before this time, by the platform's clock, do not fire the watch if a catch-up delivers them again. */
  since?: number;
  /** Why a watch that was made in chat is paused, worded to follow "Paused". */
  paused?: Packed;
}

export const sourceOf = ({ name }: Watch): string => `watch:${name}`;

export const options: OptionsSpec<Written[], Watch[]> = {
  schema: z.array(watch).describe("Tasks that a message in a channel starts, with no mention."),
  read(written = [], { report, agents }) {
    reportRepeatedNames(written, report);
    reportUnknownAgents(written, agents, report);
    return written.map(({ channel, from = [], contains = [], perMinute = PER_MINUTE, ...rest }) => ({
      ...rest,
      place: placeOf(channel),
      owner: null,
      from,
      contains,
      perMinute,
    }));
  },
  people: (watches) => watches.flatMap(({ from }) => from),
};
