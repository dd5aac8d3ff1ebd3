import { type Click } from "../../bot/platform.ts";
import { type Command } from "../../bot/plugin.ts";
import { channelKey } from "../../bot/place.ts";
import { randomId } from "../../util/ids.ts";
import { clip, code, literal, oneLine, shownName } from "../../util/text.ts";
import { type Item, listing } from "../common.ts";
import type { AutomationDeps } from "../host.ts";
import { isGoing, lastFiring, titleOf } from "./firing.ts";
import { changeSchedule, removeSchedule, type Schedule, schedulesIn } from "./store.ts";
import { firstTime, inWords } from "./times.ts";

export const schedulesCommand = (deps: AutomationDeps): Command => ({
  word: "schedules",
  summary: "This channel's schedules",
  async run(place) {
    const schedules = await schedulesIn(deps.db, channelKey(place));
    if (schedules.length) return listing("Schedules here:", schedules.map(itemOf));
    return [{ text: 'There are no schedules here. Ask for one: "every weekday at 9, summarise the open incidents".' }];
  },
  click: (click, rest) => press(deps, click, rest),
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

async function press(deps: AutomationDeps, click: Click, rest: string): Promise<string> {
  const [verb, id] = rest.split(":");
  const schedule = (await schedulesIn(deps.db, channelKey(click.place))).find((candidate) => candidate.id === id);
  if (!schedule) return "That schedule is gone.";
  const objection = objectionTo(deps, click, schedule);
  if (objection) return objection;
  deps.log.info({ schedule: schedule.name ?? id, person: click.person.id, verb }, "A schedule's button was pressed");

  const title = `**${literal(titleOf(schedule))}**`;
  const { timing, firing, paused } = schedule;
  const now = Date.now();
  // If the clock changed it meanwhile, the press is judged again.
  const change = async (to: Partial<Schedule>, note: string): Promise<string> =>
    (await changeSchedule(deps.db, schedule, to)) ? note : press(deps, click, rest);

  if (verb === "pause") {
    const note = `Paused ${title}. Say \`schedules\` for the button that resumes it.`;
    return change({ paused: "on request", ...(!firing && { nextAt: null }) }, note);
  }
  if (verb === "resume") {
    if (!paused) return `${title} is not paused.`;
    return change({ paused: undefined, ...(!firing && { nextAt: firstTime(timing, now) }) }, `Resumed ${title}.`);
  }
  if (verb === "run") {
    if (firing || isGoing(await lastFiring(deps.db, schedule))) return `The last run of ${title} is still going.`;
    return change({ firing: `pressed:${randomId()}`, nextAt: now }, `Starting ${title}.`);
  }
  if (verb !== "delete" || schedule.owner === null) return "This button no longer works.";
  await removeSchedule(deps.db, schedule.id);
  return `Deleted ${title}.`;
}

function objectionTo(
  { isAdmin, settings }: AutomationDeps,
  { person, place }: Click,
  { owner }: Schedule,
): string | undefined {
  if (owner === person.id || isAdmin(person, place)) return undefined;
  if (owner !== null) return "Only the person who made this schedule, or an admin, can do that.";
  // As with its approvals: where there are no admins, it is everyone's.
  return settings.access.admins.length ? "Only an admin can do that to a schedule from agent.json." : undefined;
}
