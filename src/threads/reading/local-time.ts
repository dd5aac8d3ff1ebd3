/** By time zone. Making one costs as much as the rest of storing a message. */
const formats = new Map<string, Intl.DateTimeFormat>();

function formatIn(timeZone: string): Intl.DateTimeFormat {
  const digits = "2-digit";
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en", {
      timeZone,
      weekday: "short",
      year: "numeric",
      month: digits,
      day: digits,
      hour: digits,
      minute: digits,
      hourCycle: "h23",
    });
  formats.set(timeZone, format);
  return format;
}

/** Such as "Fri 2027-01-29 09:30 Europe/Berlin". A zone that this Node does not know reads as UTC. */
export function localTime(at: number, zone = "UTC"): string {
  try {
    const part = Object.fromEntries(
      formatIn(zone)
        .formatToParts(at)
        .map(({ type, value }) => [type, value]),
    );
    return `${part.weekday} ${part.year}-${part.month}-${part.day} ${part.hour}:${part.minute} ${zone}`;
  } catch {
    return new Date(at).toUTCString();
  }
}
