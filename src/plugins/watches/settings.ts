import { z } from "zod";
import type { Place } from "../../agent/scope.ts";
import type { Section } from "../../config/section.ts";
import { reportRepeatedNames } from "../../lib/report.ts";
import { agentName, channelAddress, count, placeOf, text } from "../../lib/schemas.ts";
import { checkAgents } from "../automation.ts";

const PER_MINUTE = 10;

const author = z
  .string({ error: "Put an id in double quotes: as a number, a Discord id loses its last digits." })
  .trim()
  .regex(/^[^\s@#<:,]+$/, "Give one bare id, such as U012AB3CD or 81384788765712384, not a name.");

const watch = z.strictObject({
  name: text.regex(/^.{1,64}$/, "Use up to 64 characters.").describe("Unique among the watches."),
  channel: channelAddress.describe("The channel that it watches: slack:CHANNEL_ID or discord:CHANNEL_ID."),
  from: z.array(author).optional().describe("Only messages of these people, bots, roles or user groups."),
  contains: z.array(text).optional().describe("Only messages that hold one of these texts, in any letter case."),
  prompt: text.describe("What to do with each message."),
  agent: agentName,
  perMinute: count.optional().describe(`The most tasks that it starts in a minute. Default ${PER_MINUTE}.`),
});

type Written = z.infer<typeof watch>;
export type Watch = Required<Omit<Written, "channel" | "agent">> & { kind: "watch"; place: Place; agent?: string };

export const watchesSection: Section<Written[], Watch[]> = {
  schema: z.array(watch).describe("Tasks that a message in a channel starts, with no mention."),
  read(written = [], report) {
    reportRepeatedNames(written, report);
    return written.map(({ channel, from = [], contains = [], perMinute = PER_MINUTE, ...rest }) => ({
      ...rest,
      kind: "watch",
      place: placeOf(channel),
      from,
      contains,
      perMinute,
    }));
  },
  check: checkAgents,
};
