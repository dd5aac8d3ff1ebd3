import { z } from "zod";
import { reportUnknownAgents } from "../../lib/automation.ts";
import { reportRepeatedNames } from "../../lib/report.ts";
import { agentName, channelAddress, placeOf, text } from "../../lib/schemas.ts";
import { nearest } from "../../lib/suggest.ts";
import type { OptionsSpec, Place } from "../../port/index.ts";
import { CRON_FORM, cronFault, isTimeZone } from "./times.ts";

const schedule = z.strictObject({
  name: text.regex(/^.{1,64}$/, "Use up to 64 characters.").describe("Unique among the schedules."),
  cron: text.describe("Five fields, or six with seconds first."),
  timezone: text.optional().describe("An IANA time zone, such as Europe/Berlin. Default UTC."),
  channel: channelAddress,
  prompt: text.describe("What to do each time."),
  agent: agentName,
});

type Written = z.infer<typeof schedule>;
export type ScheduleSettings = Omit<Written, "channel"> & { place: Place; timezone: string };

export const options: OptionsSpec<Written[], ScheduleSettings[]> = {
  schema: z.array(schedule).describe("Tasks that start at set times."),
  read(written = [], { report, agents }) {
    reportRepeatedNames(written, report);
    reportUnknownAgents(written, agents, report);
    return written.map(({ channel, timezone = "UTC", ...rest }, index) => {
      const fault = cronFault(rest.cron);
      if (fault) report([index, "cron"], fault, CRON_FORM);
      if (!isTimeZone(timezone)) {
        const meant = nearest(timezone, Intl.supportedValuesOf("timeZone"));
        const remedy = meant ? `Did you mean "${meant}"?` : 'Give an IANA name, such as "Europe/Berlin".';
        report([index, "timezone"], "is not a time zone", remedy);
      }
      return { ...rest, timezone, place: placeOf(channel) };
    });
  },
};
