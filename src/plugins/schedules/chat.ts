// Schedules in chat: the tool that makes one, and the command that lists and manages them.
import type { JsonObject } from "../../agent/model.ts";
import type { Place, Scope } from "../../agent/scope.ts";
import type { Tool } from "../../agent/toolbox.ts";
import { channelKey } from "../../bot/place.ts";
import type { Command, CommandContext } from "../../bot/plugin.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { clip, code, literal, oneLine, quote, shownName } from "../../util/text.ts";
import { type Item, listing, optionalText, requiredText, requirePerson } from "../common.ts";
import type { BuiltinHost } from "../host.ts";
import { boldTitle, isGoing, lastRun } from "./scheduler.ts";
import { addSchedule, changeSchedule, removeSchedule, type Schedule, schedulesIn } from "./store.ts";
import { firstTime, inWords, nextTimes, readTiming } from "./times.ts";

const PER_CHANNEL = 20;
const PROMPT_CHARS = 4000;
const FIELD_CHARS = 200;

export const scheduleCreate = (host: BuiltinHost): Tool => ({
  id: "builtin/schedule_create",
  name: "schedule_create",
  description: "Run a task or reminder later in this channel.",
  parameters: {
    type: "object",
    properties: {
      prompt: { type: "string", description: "The whole task; it will not see this thread" },
      cron: { type: "string", description: "To repeat: 5 fields" },
      at: { type: "string", description: "Or once: YYYY-MM-DDTHH:MM" },
      timezone: { type: "string", description: "IANA; default the asker's" },
    },
    required: ["prompt"],
  },
  readOnly: false,
  policy: "ask",
  alwaysAsks: true,
  async preview(args, scope) {
    const schedule = await scheduleFrom(host, args, scope);
    const heading = `A schedule that acts for ${shownName(schedule.ownerName)}:`;
    return [heading, quote(clip(schedule.prompt, 500)), describeTimes(schedule)].join("\n\n");
  },
  async run(args, context) {
    const schedule = await scheduleFrom(host, args, context);
    const times = describeTimes(schedule);
    await addSchedule(host.db, schedule);
    return { outcome: "ok", text: `Created. ${times}\nPeople can say \`schedules\` to pause, run or delete it.` };
  },
});

async function scheduleFrom(host: BuiltinHost, args: JsonObject, scope: Scope): Promise<Schedule> {
  const { place } = scope;
  const person = requirePerson(scope, "A schedule acts for its creator");
  // Each firing checks its creator's access anew. A lookup that fails just now still shows that there is one.
  if (!(await host.person(place, person.id).catch(() => person))) {
    const cause = `A schedule acts for its creator, and I cannot look people up on ${place.platform}.`;
    throw new ThreadlingError("no-person", cause, "An admin can put the schedule in agent.json.");
  }
  const prompt = requiredText(args, "prompt", PROMPT_CHARS);
  const [cron, at, zone] = ["cron", "at", "timezone"].map((key) => optionalText(args, key, FIELD_CHARS));
  const now = Date.now();
  const timing = readTiming({ cron, at, timezone: zone ?? person.timezone ?? "UTC" }, now);
  if ((await schedulesIn(host.db, channelKey(place))).filter(({ owner }) => owner !== null).length >= PER_CHANNEL) {
    const limit = `This channel has its limit of ${PER_CHANNEL} schedules made in chat.`;
    throw new ThreadlingError("schedules-full", limit, "People can say `schedules` to delete one.");
  }
  const nextAt = firstTime(timing, now);
  return { id: randomId(), owner: person.id, ownerName: person.name, prompt, timing, place: placeToRun(place), nextAt };
}

/** The top of the channel, except where there are no threads, and in a private thread, whose task must stay private. */
const placeToRun = (place: Place): Place =>
  place.private || place.thread === place.channel ? place : { ...place, thread: undefined, title: undefined };

function describeTimes({ timing }: Schedule): string {
  const once = "at" in timing;
  const times = once ? [timing.at] : nextTimes(timing, Date.now(), 3);
  return [
    `In the time zone ${code(timing.timezone)}, it runs ${once ? "once" : "next"} on:`,
    ...times.map((at) => `- ${inWords(at, timing.timezone)}`),
  ].join("\n");
}

export const schedulesCommand = (host: BuiltinHost): Command => ({
  word: "schedules",
  summary: "This channel's schedules",
  async run({ place }) {
    const schedules = await schedulesIn(host.db, channelKey(place));
    if (schedules.length) return listing("Schedules here:", schedules.map(itemOf));
    return 'There are no schedules here. Ask for one: "every weekday at 9, summarise the open incidents".';
  },
  click: (click, rest) => press(host, click, rest),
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

async function press(host: BuiltinHost, click: CommandContext, rest: string): Promise<string> {
  const [verb, id] = rest.split(":");
  const schedule = (await schedulesIn(host.db, channelKey(click.place))).find((candidate) => candidate.id === id);
  if (!schedule) return "That schedule is gone.";
  const refusal = refusalFor(host, click, schedule);
  if (refusal) return refusal;
  host.log.info({ schedule: schedule.name ?? id, person: click.person.id, verb }, "A schedule's button was pressed");

  const title = boldTitle(schedule);
  const { timing, firing, paused } = schedule;
  const now = Date.now();
  // If the scheduler changed it meanwhile, start over with the schedule as it is now.
  const change = async (to: Partial<Schedule>, note: string): Promise<string> =>
    (await changeSchedule(host.db, schedule, to)) ? note : press(host, click, rest);

  if (verb === "pause") {
    const note = `Paused ${title}. Say \`schedules\` for the button that resumes it.`;
    return change({ paused: "on request", ...(!firing && { nextAt: null }) }, note);
  }
  if (verb === "resume") {
    if (!paused) return `${title} is not paused.`;
    return change({ paused: undefined, ...(!firing && { nextAt: firstTime(timing, now) }) }, `Resumed ${title}.`);
  }
  if (verb === "run") {
    if (firing || isGoing(await lastRun(host.db, schedule))) return `The last run of ${title} is still going.`;
    return change({ firing: `pressed:${randomId()}`, nextAt: now }, `Starting ${title}.`);
  }
  if (verb !== "delete" || schedule.owner === null) return "This button no longer works.";
  await removeSchedule(host.db, schedule.id);
  return `Deleted ${title}.`;
}

function refusalFor(host: BuiltinHost, { person, place }: CommandContext, { owner }: Schedule): string | undefined {
  if (owner === person.id || host.isAdmin(person, place)) return undefined;
  if (owner !== null) return "Only the person who made this schedule, or an admin, can do that.";
  // Where there are no admins, anyone may, as with its approvals.
  return host.settings.access.admins.length ? "Only an admin can do that to a schedule from agent.json." : undefined;
}
