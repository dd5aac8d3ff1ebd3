// Detects a loop with another bot, and posts the notice that says how many messages a watch skipped.
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { literal } from "../../lib/text.ts";
import type { Collection, Host } from "../../port/index.ts";
import { nameOf } from "./describe.ts";
import { listSkips, markReported } from "./marks.ts";
import { WATCHES } from "./phrases.ts";
import { sourceOf, type Watch } from "./settings.ts";

/** A burst is over after this long without a skip. */
const QUIET_MS = 5 * SECOND;
const BETWEEN_NOTICES_MS = 10 * MINUTE;
/** Another bot's message this soon after an answer or a notice may be a reaction to it. */
const ECHO_MS = 30 * SECOND;
const ECHOES = 10;

interface Notice {
  at: number;
  /** The time of the last skip that the notice counted. */
  upTo: number;
}

/** Each watch's last notice, by the watch's name. */
const notices = (host: Host): Collection<Notice> => host.collection("watch-notices");

async function loadLastNotice(host: Host, watch: Watch): Promise<Notice & { version: number }> {
  const row = await notices(host).get(watch.name);
  return { at: 0, upTo: 0, ...row?.value, version: row?.version ?? 0 };
}

/** Whether answers and messages have alternated for so long that another bot must be reacting to each answer. */
export async function isLooping(host: Host, watch: Watch): Promise<boolean> {
  const rounds = Math.max(ECHOES, watch.perMinute);
  const tasks = await host.recentTasks(sourceOf(watch), rounds);
  const alternated = tasks.every(({ endedAt, outcome }, n) => {
    const gap = (tasks[n - 1]?.startedAt ?? endedAt ?? 0) - (endedAt ?? Number.POSITIVE_INFINITY);
    return outcome !== "silent" && gap >= 0 && gap < ECHO_MS;
  });
  if (tasks.length < rounds || !alternated) return false;
  return Date.now() - Math.max(tasks[0]?.endedAt ?? 0, (await loadLastNotice(host, watch)).at) < ECHO_MS;
}

/** Posts the number of skips once the burst ends or has lasted long. Resolves with whether to call again. */
export async function postSkipNotice(host: Host, watch: Watch): Promise<boolean> {
  const now = Date.now();
  const previous = await loadLastNotice(host, watch);
  if (Math.abs(now - previous.at) < BETWEEN_NOTICES_MS) return true;

  const skips = await listSkips(host, watch.name);
  // Earlier skips are listed only if a process stopped before it had marked them as reported.
  const times = skips.map(({ at }) => at).filter((at) => at > previous.upTo);
  const [count, first = 0, last = 0] = [times.length, times[0], times.at(-1)];
  // One skip right after a notice may be a bot's reply to that notice. Reporting it now would keep the loop alive.
  if (!count || (count === 1 && last - previous.at < ECHO_MS)) return false;
  if (now - last < QUIET_MS && now - first < BETWEEN_NOTICES_MS) return true;

  const text = WATCHES.skipped({ count, name: literal(nameOf(watch)), rate: watch.perMinute });
  // Replicas that get here together have read the same `upTo`, and so post one notice.
  await host.notify(`skipped:${sourceOf(watch)}:${previous.upTo}`, watch.place, host.languageAt(watch.place).say(text));
  if (await notices(host).put(watch.name, { at: now, upTo: last }, { ifVersion: previous.version })) {
    await markReported(host, skips);
  }
  return true;
}
