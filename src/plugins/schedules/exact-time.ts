// Reads a time as people write it, such as "in 20 minutes" or "tomorrow 15:00".
import { createRequire } from "node:module";
import { Cron } from "croner";
import { MINUTE } from "../../lib/limits.ts";
import { ISO_TIME, isTimeZone, wallClock } from "./times.ts";

const offsetMinutes = (at: number, zone: string): number =>
  Math.round((Date.parse(`${wallClock(at, zone)}Z`) - at) / MINUTE);

const asIso = (at: number, zone: string): string => {
  const offset = offsetMinutes(at, zone);
  return `${wallClock(at, zone)}${offset < 0 ? "-" : "+"}${new Date(Math.abs(offset) * MINUTE).toJSON().slice(11, 16)}`;
};

/** Converts to ISO form with the zone's offset. Undefined if the text is ISO already, or is ambiguous. */
export function exactTime(given: string, zone: string, now = Date.now()): string | undefined {
  const text = given.trim().replace(/^on /i, "");
  if (ISO_TIME.test(text) || !isTimeZone(zone)) return undefined;
  // Loaded on first use, and not with `import()`, since `Tool.pin` cannot wait.
  const { casual } = createRequire(import.meta.url)("chrono-node/en") as typeof import("chrono-node/en");
  const offset = offsetMinutes(now, zone);
  const [found] = casual.parse(text, { instant: new Date(now), timezone: offset }, { forwardDate: true });
  // Refuse a partial match, as in "every Monday at 9", and a date such as 3/4, which may be in March or April.
  if (found?.text !== text || found.end || found.tags().has("parser/SlashDateFormatParser")) return undefined;
  const { start } = found;
  if (!start.isCertain("hour") && !found.tags().has("result/relativeDate")) return undefined;
  const at = start.date().getTime();
  if (start.isCertain("timezoneOffset")) return asIso(at, zone);
  // chrono applies today's UTC offset, but daylight saving time may change it before that day.
  const local = new Date(at + offset * MINUTE).toJSON().slice(0, 19);
  return asIso(Number(new Cron(local, { timezone: zone }).getOnce()), zone);
}
