// The word `schedules`, which lists and manages a channel's schedules.

import { hasCode } from "../../lib/errors.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { clip, code, literal, oneLine, shownName } from "../../lib/text.ts";
import type { Command, CommandContext, Host } from "../../port/index.ts";
import { automationOf } from "./manage.ts";
import { boldTitle } from "./scheduler.ts";
import { listSchedules, removeSchedule, type Schedule } from "./store.ts";
import { inWords } from "./times.ts";

export const schedulesCommand = (host: Host): Command => ({
  word: "schedules",
  summary: "This channel's schedules",
  async run({ place }) {
    const schedules = await listSchedules(host, place);
    if (schedules.length) return listing("Schedules here:", schedules.map(itemOf));
    return 'There are no schedules here. Ask for one: "every weekday at 9, summarise the open incidents".';
  },
  click: (click, rest) =>
    press(host, click, rest).catch((error: unknown) => {
      if (hasCode(error, "schedule")) return error.message;
      throw error;
    }),
});

function itemOf({ id, owner, ownerName, name, prompt, timing, nextAt, paused }: Schedule): Item {
  const origin = name ? `${code(name)} from agent.json` : `For ${shownName(ownerName)}`;
  const when = "cron" in timing ? code(clip(timing.cron, 40)) : "once";
  const state = paused ? `Paused ${paused}` : nextAt ? `Next on ${inWords(nextAt, timing.timezone)}` : "Over";
  const button = (verb: string, label: string) => ({ action: `schedules:${verb}:${id}`, label });
  return {
    text: `${literal(clip(oneLine(prompt), 120))}\n${origin}, ${when}, ${code(timing.timezone)}. ${state}.`,
    buttons: [
      paused ? button("resume", "Resume") : button("pause", "Pause"),
      button("run", "Run now"),
      ...(owner === null ? [] : [{ ...button("delete", "Delete"), style: "danger" as const }]),
    ],
  };
}

async function press(host: Host, click: CommandContext, rest: string): Promise<string> {
  const [verb, id] = rest.split(":");
  const schedule = (await listSchedules(host, click.place)).find((candidate) => candidate.id === id);
  if (!schedule) return "That schedule is gone.";
  const refusal = refusalFor(host, click, schedule);
  if (refusal) return refusal;

  const title = boldTitle(schedule);
  const { pause, resume, runNow } = automationOf(host, schedule);
  const by = click.person.id;
  if (verb === "pause")
    return pause(by).then(() => `Paused ${title}. Say \`schedules\` for the button that resumes it.`);
  if (verb === "resume")
    return schedule.paused ? resume(by).then(() => `Resumed ${title}.`) : `${title} is not paused.`;
  if (verb === "run") return runNow(by).then(() => `Starting ${title}.`);
  if (verb !== "delete" || schedule.owner === null) return "This button no longer works.";
  await removeSchedule(host, schedule.id);
  host.log.info({ schedule: id, person: by, verb }, "A schedule's button was pressed");
  return `Deleted ${title}.`;
}

function refusalFor(host: Host, { person, place }: CommandContext, { owner }: Schedule): string | undefined {
  if (owner === person.id || host.isAdmin(person, place)) return undefined;
  if (owner !== null) return "Only the person who made this schedule, or an admin, can do that.";
  // Where no admins are listed, anyone may manage what agent.json sets up.
  return host.access.admins.length ? "Only an admin can do that to a schedule from agent.json." : undefined;
}
