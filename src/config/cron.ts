import { Cron } from "croner";
import { explain } from "../util/errors.ts";

export const CRON_FORM = 'Write minute, hour, day, month and weekday, such as "0 9 * * 1-5".';

/** What is wrong with a pattern, as it continues a sentence that names it. */
export function cronFault(cron: string): string | undefined {
  // Checked first, because croner would also take a date, or a seventh field for the year.
  if (!/^@\w+$|^[^\s:]+(\s+[^\s:]+){4,5}$/.test(cron)) return "does not have five or six fields";
  try {
    return new Cron(cron, { utcOffset: 0 }).nextRun() ? undefined : "names a time that never comes";
  } catch (error) {
    return `cannot be read (${explain(error).replace("CronPattern: ", "")})`;
  }
}

export function isTimeZone(timeZone: string): boolean {
  try {
    // The first use of Intl loads its data, which the default has no need of.
    return timeZone === "UTC" || Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}
