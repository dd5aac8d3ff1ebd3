import { setImmediate } from "node:timers/promises";
import { joined, Phrase } from "./language.ts";
import { DAY, HOUR, MINUTE, SECOND } from "./limits.ts";

/** Yields to timers and sockets. After an I/O callback, a single `setImmediate` would resume before they run. */
export const letOthersRun = (): Promise<void> => setImmediate().then(() => setImmediate());

/** Settles as `work` does, or resolves with undefined after `ms`. The work is not cancelled. */
export function within<T>(ms: number, work: Promise<T> | undefined): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, ms, undefined);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/**
 * Aborts with `signal`, or after `ms`. Node 20 may garbage-collect an `AbortSignal.timeout` inside `AbortSignal.any`
 * before it fires.
 */
export function withTimeout(ms: number, signal?: AbortSignal): AbortSignal {
  const late = new AbortController();
  setTimeout(() => late.abort(new DOMException("it took too long", "TimeoutError")), ms).unref();
  return signal ? AbortSignal.any([signal, late.signal]) : late.signal;
}

/** A reason for aborting work that has ended. `abort()` alone captures a stack, which costs as much as a query. */
export const ENDED = new DOMException("This operation was aborted", "AbortError");

/** Settles as `work` does, or rejects as soon as the signal aborts. The work is not cancelled. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length ? Math.min(...known) : undefined;
}

/** Cached by time zone, since creating a format takes as long as the rest of storing a message. */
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

/** The UTC date, as YYYY-MM-DD. */
export const dayOf = (at: number): string => new Date(at).toISOString().slice(0, 10);

const UNITS = { day: DAY, hour: HOUR, minute: MINUTE, second: SECOND };

/** Such as "90 minutes". `unit` is one that `Intl` knows. */
export const inUnit = (count: number, unit: string): Phrase =>
  new Phrase(({ tag }) => count.toLocaleString(tag, { style: "unit", unit, unitDisplay: "long" }));

/** In its two largest units, such as "1 hour 30 minutes". */
export function spelledDuration(ms: number): Phrase {
  let left = Math.max(SECOND, Math.round(ms / SECOND) * SECOND);
  const parts = Object.entries(UNITS).flatMap(([unit, length]) => {
    const count = Math.floor(left / length);
    left %= length;
    return count ? inUnit(count, unit) : [];
  });
  return joined(parts.slice(0, 2));
}

/** A time for people: in English as `localTime` gives it, and otherwise as their language writes it. */
export const shownTime = (at: number, timeZone = "UTC"): Phrase =>
  new Phrase(({ tag }) => {
    if (tag === "en") return localTime(at, timeZone);
    const date = { weekday: "short", year: "numeric", month: "short", day: "numeric" } as const;
    try {
      return `${new Date(at).toLocaleString(tag, { ...date, hour: "2-digit", minute: "2-digit", timeZone })} ${timeZone}`;
    } catch {
      return localTime(at, timeZone);
    }
  });

/** The UTC date for people: in English as YYYY-MM-DD, and otherwise as their language writes it. */
export const shownDay = (at: number): Phrase =>
  new Phrase(({ tag }) =>
    tag === "en" ? dayOf(at) : new Date(at).toLocaleDateString(tag, { dateStyle: "medium", timeZone: "UTC" }),
  );
