// What schedules, watches and webhooks have in common, so that one page can list and pause them all.
import type { Place } from "../agent/scope.ts";
import type { Host } from "./host.ts";

export interface Automation {
  kind: "schedule" | "watch" | "webhook";
  /** Unique within its kind, and the same on every replica. */
  id: string;
  /** Plain text. */
  name: string;
  /** Its `name` is a person's prompt, which is as private as `place`. */
  madeInChat?: boolean;
  /** Its `name` may repeat something private, wherever it is. */
  private?: boolean;
  place: Place;
  /** What starts it, in plain words. */
  when: string;
  paused: boolean;
  lastRun?: { at: number; thread: string };
  nextRun?: number;
  /** Holds on every replica and through restarts. `by` says who asked, for the log. */
  pause(by: string): Promise<void>;
  resume(by: string): Promise<void>;
  /** Rejects while the last run is still going. */
  runNow?(by: string): Promise<void>;
}

/** Whether `pause` was called on the `configuredAutomation` whose triggers have this source. */
export const isPaused = async (host: Host, source: string): Promise<boolean> =>
  Boolean(await host.collection("paused").get(source));

/** Describes an entry of agent.json whose triggers have the source `KIND:NAME`. A pause lasts while it keeps that name. */
export async function configuredAutomation(
  host: Host,
  entry: Pick<Automation, "kind" | "name" | "place" | "when">,
): Promise<Automation> {
  const source = `${entry.kind}:${entry.name}`;
  const [paused, [last]] = await Promise.all([isPaused(host, source), host.recentTasks(source, 1)]);
  return {
    ...entry,
    id: entry.name,
    paused,
    lastRun: last && { at: last.startedAt, thread: last.thread },
    async pause(by) {
      await host.collection("paused").put(source, true);
      host.log.info({ source, by }, "An automation was paused");
    },
    async resume(by) {
      await host.collection("paused").delete(source);
      host.log.info({ source, by }, "An automation was resumed");
    },
  };
}
