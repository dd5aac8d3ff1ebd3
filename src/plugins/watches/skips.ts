// The messages that a watch leaves unanswered in a storm or a loop, and the notice that says how many.

import { MINUTE, SECOND } from "../../lib/limits.ts";
import { literal } from "../../lib/text.ts";
import { markSeen } from "../../store/seen.ts";
import { lastTasks, sourceOf } from "../automation.ts";
import type { BuiltinHost } from "../host.ts";
import type { Watch } from "./settings.ts";

/** A storm is over after this long without a skip. */
const QUIET_MS = 5 * SECOND;
const BETWEEN_NOTICES_MS = 10 * MINUTE;
/** A bot's message this soon after one of ours may be a reaction to it. */
const ECHO_MS = 30 * SECOND;
const ECHOES = 10;

/** The last notice: when it was posted, and the time of the last skip that it counted. */
interface Told {
  at: number;
  upTo: number;
}

const counterOf = (watch: Watch): string => `skipped:${sourceOf(watch)}`;

const lastTold = async (host: BuiltinHost, watch: Watch): Promise<Told> =>
  (await host.storage("watches").get<Told>(counterOf(watch))) ?? { at: 0, upTo: 0 };

/** The mark that the message was handled is also what is counted, so no redelivery counts twice or fires later. */
export async function skip({ db }: BuiltinHost, watch: Watch, mark: string): Promise<void> {
  await markSeen(db, [mark], Date.now(), { person: counterOf(watch), channel: counterOf(watch) });
}

/** Whether answer and message have taken turns for so long that another bot must be reacting to each answer. */
export async function isLooping(host: BuiltinHost, watch: Watch): Promise<boolean> {
  const rounds = Math.max(ECHOES, watch.perMinute);
  const tasks = await lastTasks(host.db, watch, rounds);
  const tookTurns = tasks.every(({ endedAt, outcome }, n) => {
    const gap = (tasks[n - 1]?.at ?? endedAt ?? 0) - (endedAt ?? Number.POSITIVE_INFINITY);
    return outcome !== "silent" && gap >= 0 && gap < ECHO_MS;
  });
  if (tasks.length < rounds || !tookTurns) return false;
  return Date.now() - Math.max(tasks[0]?.endedAt ?? 0, (await lastTold(host, watch)).at) < ECHO_MS;
}

/** Posts the count once the storm is over, or has gone on for long. Resolves with whether a notice is still owed. */
export async function tellSkips(host: BuiltinHost, watch: Watch, now = Date.now()): Promise<boolean> {
  const told = await lastTold(host, watch);
  const { count, first, last } = await host.db
    .selectFrom("seen")
    .select(({ fn }) => [fn.countAll<number>().as("count"), fn.min("at").as("first"), fn.max("at").as("last")])
    .where("at", ">", told.upTo)
    .where("person", "=", counterOf(watch))
    .executeTakeFirstOrThrow();
  // A lone reaction to the notice itself waits for the next storm's, or notices would keep a loop alive.
  if (!count || (count === 1 && last - told.at < ECHO_MS)) return false;
  const isOver = now - last >= QUIET_MS || now - first >= BETWEEN_NOTICES_MS;
  if (!isOver || Math.abs(now - told.at) < BETWEEN_NOTICES_MS) return true;

  const what = `I skipped ${count} ${count === 1 ? "message" : "messages"} for the watch **${literal(watch.name)}**`;
  const why = `It takes ${watch.perMinute} a minute, limits what it catches up on, and stops when a bot reacts to each of its answers`;
  // Replicas that get here together have read the same `upTo`, and so post one notice.
  await host.notify(
    `${counterOf(watch)}:${told.upTo}`,
    watch.place,
    `${what}. ${why}. Mention me under any that matters.`,
  );
  await host.storage("watches").set(counterOf(watch), { at: now, upTo: last } satisfies Told);
  return true;
}
