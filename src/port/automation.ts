// What schedules, watches, webhooks and channels' instructions have in common, so that one page and one kind of
// command can list and manage them all. Experimental.
import type { Place } from "../agent/scope.ts";
import type { Text } from "../lib/language.ts";
import type { Host } from "./host.ts";

export interface Automation {
  kind: "schedule" | "watch" | "webhook" | "instructions";
  /** Unique within its kind, and the same on every replica. */
  id: string;
  /** Plain text. */
  name: string;
  /** Who made it in chat. Its `name` is then that person's text, which is as private as `place`. */
  owner?: { id: string; name?: string };
  /** Its `name` may repeat something private, wherever it is. */
  private?: boolean;
  place: Place;
  /** What starts it, in plain words. */
  when: string;
  /** The `source` of its triggers, by which its tasks are found. */
  source?: string;
  paused: boolean;
  /** Why it is paused, as Markdown that follows "Paused". */
  pausedWhy?: Text;
  /** When it last sent a trigger, if it keeps that time itself. */
  lastRun?: number;
  nextRun?: number;
  /**
   * A pause applies on every replica, and survives restarts. `by` says who asked, for the log. `pause`, `resume` and
   * `remove` resolve with false if there was nothing to change.
   */
  pause(by: string): Promise<boolean>;
  resume(by: string): Promise<boolean>;
  remove?(by: string): Promise<boolean>;
  /** Rejects with the code `automation` if no run would start, as while the last run is still going. */
  runNow?(by: string): Promise<void>;
}

/** Wraps `change` as an action of an `Automation`, and logs each call that changed something. */
export const loggedAction =
  (host: Host, automation: string, verb: string, change: () => Promise<boolean>) =>
  async (by: string): Promise<boolean> => {
    const changed = await change();
    if (changed) host.log.info({ automation, verb, by }, "An automation's button was pressed");
    return changed;
  };

/** Whether `pause` was called on the `configuredAutomation` whose triggers have this source. */
export const isPaused = async (host: Host, source: string): Promise<boolean> =>
  Boolean(await host.collection("paused").get(source));

/** Describes an entry of agent.json whose triggers have the source `KIND:NAME`. A pause lasts while it keeps that name. */
export async function configuredAutomation(
  host: Host,
  entry: Pick<Automation, "kind" | "name" | "place" | "when">,
): Promise<Automation> {
  const source = `${entry.kind}:${entry.name}`;
  const pauses = host.collection("paused");
  return {
    ...entry,
    id: entry.name,
    source,
    paused: await isPaused(host, source),
    pause: loggedAction(host, source, "pause", () => pauses.put(source, true, { ifVersion: 0 })),
    resume: loggedAction(host, source, "resume", () => pauses.delete(source)),
  };
}
