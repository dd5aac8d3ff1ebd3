import { z } from "zod";
import { reportUnknownAgents } from "../../lib/automation.ts";
import { MAKE_A_SECRET, reportRepeatedNames, SHORTEST_SECRET } from "../../lib/report.ts";
import { agentName, channelAddress, placeOf, text, when } from "../../lib/schemas.ts";
import type { OptionsSpec, Place } from "../../port/index.ts";

const LOOPBACK = /^(127(\.\d+){3}|::1|localhost)$/;

const webhook = z.strictObject({
  name: text
    .regex(/^[\w-][\w.-]{0,63}$/, "Use up to 64 letters, digits, dots, - and _.")
    .describe("It is served at /hooks/NAME."),
  secret: text.describe(
    "The bearer token or signing secret. At least 16 characters, once other machines can reach the bot.",
  ),
  channel: channelAddress,
  prompt: text.describe("What to do with each delivery."),
  threadKey: text.optional().describe("A dotted path into the payload. Equal values there share a thread."),
  when: when.optional().describe("The deliveries to take: by dotted path, a value, a text with * or a list."),
  agent: agentName,
});

type Written = z.infer<typeof webhook>;
export type Webhook = Omit<Written, "channel"> & { place: Place };

export const options: OptionsSpec<Written[], Webhook[]> = {
  schema: z.array(webhook).describe("Tasks that an HTTP request starts."),
  read(written = [], { report, agents, deployment: { http } }) {
    reportRepeatedNames(written, report);
    reportUnknownAgents(written, agents, report);
    // A short secret is accepted while only this machine can try to guess it.
    const isReachable = http.publicUrl || !LOOPBACK.test(http.host);
    const tooShort = `is shorter than ${SHORTEST_SECRET} characters, and other machines can reach the bot`;
    return written.map(({ channel, ...rest }, index) => {
      if (isReachable && rest.secret.length < SHORTEST_SECRET) report([index, "secret"], tooShort, MAKE_A_SECRET);
      return { ...rest, place: placeOf(channel) };
    });
  },
  secrets: (webhooks) => webhooks.map(({ secret }) => secret),
};
