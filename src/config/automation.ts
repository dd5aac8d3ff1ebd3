import type { Place } from "../agent/scope.ts";
import { CRON_FORM, cronFault, isTimeZone } from "./cron.ts";
import { MAKE_A_SECRET, SHORTEST_SECRET } from "./deployment.ts";
import { nearest, type Report } from "./problems.ts";
import type { AgentFile } from "./schema.ts";
import type { ScheduleSettings, Settings, WebhookSettings } from "./settings.ts";

const LOOPBACK = /^(127(\.\d+){3}|::1|localhost)$/;

export function readSchedules({ schedules = [] }: AgentFile, report: Report): ScheduleSettings[] {
  reportRepeats("schedules", schedules, report);
  return schedules.map(({ channel, timezone = "UTC", ...schedule }, index) => {
    const fault = cronFault(schedule.cron);
    if (fault) report(["schedules", index, "cron"], fault, CRON_FORM);
    if (!isTimeZone(timezone)) {
      const meant = nearest(timezone, Intl.supportedValuesOf("timeZone"));
      const remedy = meant ? `Did you mean "${meant}"?` : 'Give an IANA name, such as "Europe/Berlin".';
      report(["schedules", index, "timezone"], "is not a time zone", remedy);
    }
    return { ...schedule, timezone, place: placeOf(channel) };
  });
}

export function readWebhooks({ webhooks = [] }: AgentFile, report: Report): WebhookSettings[] {
  reportRepeats("webhooks", webhooks, report);
  return webhooks.map(({ channel, ...webhook }) => ({ ...webhook, place: placeOf(channel) }));
}

/** Any secret will do for a try-out, where nobody but this machine can guess at it. */
export function reportWeakSecrets({ webhooks, http }: Pick<Settings, "webhooks" | "http">, report: Report): void {
  if (!http.publicUrl && LOOPBACK.test(http.host)) return;
  const what = `is shorter than ${SHORTEST_SECRET} characters, and other machines can reach the bot`;
  for (const [index, { secret }] of webhooks.entries()) {
    if (secret.length < SHORTEST_SECRET) report(["webhooks", index, "secret"], what, MAKE_A_SECRET);
  }
}

function placeOf(address: string): Place {
  const [platform = "", channel = ""] = address.split(":");
  return { platform, channel };
}

function reportRepeats(section: string, entries: { name: string }[], report: Report): void {
  const seen = new Set<string>();
  for (const [index, { name }] of entries.entries()) {
    if (seen.has(name)) report([section, index, "name"], `is "${name}" a second time`, "Give each its own name.");
    seen.add(name);
  }
}
