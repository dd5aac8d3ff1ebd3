// What schedules, watches and webhooks have in common, such as that one page lists and pauses them all.

import type { Settings } from "../config/settings.ts";
import type { Report } from "../lib/report.ts";
import { suggest } from "../lib/suggest.ts";
import type { Automation } from "../port/automation.ts";
import type { Storage } from "../port/collection.ts";
import type { CommandContext } from "../port/command.ts";
import type { Host } from "../port/host.ts";
import type { Db } from "../store/schema.ts";
import type { BuiltinHost } from "./host.ts";

export interface AutomationSource {
  automations(): Promise<Automation[]>;
}

type Named = Pick<Automation, "kind" | "name">;

export const sourceOf = ({ kind, name }: Named): string => `${kind}:${name}`;

const pauses = (host: Host): Storage => host.storage("paused");

export const isPaused = async (host: Host, named: Named): Promise<boolean> =>
  Boolean(await pauses(host).get(sourceOf(named)));

/** The newest first. */
export const lastTasks = (
  db: Db,
  named: Named,
  count: number,
): Promise<{ thread: string; at: number; endedAt: number | null; outcome: string | null }[]> =>
  db
    .selectFrom("tasks")
    .select(["thread", "started_at as at", "ended_at as endedAt", "outcome"])
    .where("source", "=", sourceOf(named))
    .orderBy("started_at", "desc")
    .limit(count)
    .execute();

/** For one that agent.json names. It stays paused for as long as it keeps that name. */
export async function automationOf(
  host: BuiltinHost,
  about: Named & Pick<Automation, "place" | "when">,
): Promise<Automation> {
  const source = sourceOf(about);
  const [paused, [last]] = await Promise.all([isPaused(host, about), lastTasks(host.db, about, 1)]);
  return {
    ...about,
    id: about.name,
    paused,
    lastRun: last && { at: last.at, thread: last.thread },
    async pause(by) {
      await pauses(host).set(source, true);
      host.log.info({ source, by }, "An automation was paused");
    },
    async resume(by) {
      await pauses(host).delete(source);
      host.log.info({ source, by }, "An automation was resumed");
    },
  };
}

/** Where there are no admins, anyone may manage what agent.json sets up, as with its approvals. */
export const mayManage = (host: BuiltinHost, { person, place }: CommandContext): boolean =>
  host.isAdmin(person, place) || !host.settings.access.admins.length;

/** For a section of agent.json whose entries take `agent`. */
export function checkAgents(entries: { agent?: string }[], { agents }: Pick<Settings, "agents">, report: Report): void {
  const names = Object.keys(agents);
  for (const [index, { agent }] of entries.entries()) {
    if (!agent || names.includes(agent)) continue;
    report([index, "agent"], "names no agent", suggest(agent, names, 'Add it under "agents".'));
  }
}
