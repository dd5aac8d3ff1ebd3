import { z } from "zod";
import type { Place } from "../../agent/scope.ts";
import type { Section } from "../../config/section.ts";
import { MAKE_A_SECRET, reportRepeatedNames, SHORTEST_SECRET } from "../../lib/report.ts";
import { agentName, channelAddress, placeOf, text, when } from "../../lib/schemas.ts";
import { checkAgents } from "../automation.ts";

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
export type WebhookSettings = Omit<Written, "channel"> & { kind: "webhook"; place: Place };

export const webhooksSection: Section<Written[], WebhookSettings[]> = {
  schema: z.array(webhook).describe("Tasks that an HTTP request starts."),
  read(written = [], report) {
    reportRepeatedNames(written, report);
    return written.map(({ channel, ...rest }) => ({ ...rest, kind: "webhook", place: placeOf(channel) }));
  },
  check(webhooks, { http, agents }, report) {
    checkAgents(webhooks, { agents }, report);
    // Any secret will do while only this machine can try to guess it.
    if (!http.publicUrl && LOOPBACK.test(http.host)) return;
    const what = `is shorter than ${SHORTEST_SECRET} characters, and other machines can reach the bot`;
    for (const [index, { secret }] of webhooks.entries()) {
      if (secret.length < SHORTEST_SECRET) report([index, "secret"], what, MAKE_A_SECRET);
    }
  },
  secrets: (webhooks) => webhooks.map(({ secret }) => secret),
};
