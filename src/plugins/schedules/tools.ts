// The tools with which the model makes, lists, changes and deletes a channel's schedules.
import type { JsonObject } from "../../agent/model.ts";
import type { Person, Place, Scope } from "../../agent/scope.ts";
import { channelKey, requirePerson } from "../../agent/scope.ts";
import type { Tool } from "../../agent/tool.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { clip, code, quote, shownName } from "../../lib/text.ts";
import { optionalText, requiredText } from "../common.ts";
import type { BuiltinHost } from "../host.ts";
import { amend } from "./manage.ts";
import { boldTitle } from "./scheduler.ts";
import { addSchedule, removeSchedule, type Schedule, schedulesIn } from "./store.ts";
import { firstTime, inWords, nextTimes, readTiming, refusal, type Timing } from "./times.ts";

const PER_CHANNEL = 20;
const PROMPT_CHARS = 4000;
const FIELD_CHARS = 200;
const TEXT = { type: "string" };
const ASKS = { readOnly: false, policy: "ask", alwaysAsks: true } as const;
const group = { name: "schedules", summary: "list, change or delete schedules" };

export const scheduleTools = (host: BuiltinHost): Tool[] => [
  {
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
        remind: { type: "boolean", description: "Tag the asker" },
      },
      required: ["prompt"],
    },
    ...ASKS,
    preview: async (args, scope) => describe("A schedule that", await scheduleFrom(host, args, scope)),
    async run(args, context) {
      const schedule = await scheduleFrom(host, args, context);
      const times = describeTimes(schedule);
      await addSchedule(host.db, schedule);
      return { outcome: "ok", text: `Created. ${times}\nPeople can say \`schedules\` to pause, run or delete it.` };
    },
  },
  {
    id: "builtin/schedule_list",
    name: "schedule_list",
    description: "List this channel's schedules.",
    parameters: { type: "object", properties: {} },
    group,
    readOnly: true,
    policy: "allow",
    async run(_args, { place }) {
      return { outcome: "ok", text: JSON.stringify((await schedulesIn(host.db, channelKey(place))).map(asListed)) };
    },
  },
  {
    id: "builtin/schedule_change",
    name: "schedule_change",
    description: "Change a schedule. Give only what changes.",
    parameters: {
      type: "object",
      properties: { id: TEXT, prompt: TEXT, cron: TEXT, at: TEXT, timezone: TEXT },
      required: ["id"],
    },
    group,
    ...ASKS,
    async preview(args, scope) {
      const { schedule, person } = await ownSchedule(host, args, scope);
      const changed = { ...schedule, ...changeFrom(args, schedule, person, scope.agent) };
      return describe(`This changes ${boldTitle(schedule)} to a schedule that`, changed);
    },
    async run(args, context) {
      const { schedule, person } = await ownSchedule(host, args, context);
      const changed = await amend(host, schedule.id, (current) => {
        // The run that is starting would end by setting the next time from the old timing.
        if (current.firing) throw refusal("That schedule is starting just now.", "Try again in a moment.");
        return changeFrom(args, current, person, context.agent);
      });
      return { outcome: "ok", text: `Changed. ${describeTimes(changed)}` };
    },
  },
  {
    id: "builtin/schedule_delete",
    name: "schedule_delete",
    description: "Delete a schedule.",
    parameters: { type: "object", properties: { id: TEXT }, required: ["id"] },
    group,
    ...ASKS,
    preview: async (args, scope) =>
      describe("This deletes a schedule that", (await ownSchedule(host, args, scope)).schedule),
    async run(args, context) {
      await removeSchedule(host.db, (await ownSchedule(host, args, context)).schedule.id);
      return { outcome: "ok", text: "Deleted." };
    },
  },
];

const timingIn = (args: JsonObject): (string | undefined)[] =>
  ["cron", "at", "timezone"].map((key) => optionalText(args, key, FIELD_CHARS));

async function scheduleFrom(host: BuiltinHost, args: JsonObject, scope: Scope): Promise<Schedule> {
  const { place, agent } = scope;
  const person = requirePerson(scope, "A schedule acts for its creator");
  // Each firing checks its creator's access anew. A lookup that fails just now still shows that there is one.
  if (!(await host.person(place, person.id).catch(() => person))) {
    const cause = `A schedule acts for its creator, and I cannot look people up on ${place.platform}.`;
    throw new ThreadlingError("no-person", cause, "An admin can put the schedule in agent.json.");
  }
  const prompt = requiredText(args, "prompt", PROMPT_CHARS);
  const [cron, at, zone] = timingIn(args);
  const now = Date.now();
  const timing = readTiming({ cron, at, timezone: zone ?? person.timezone ?? "UTC" }, now);
  if ((await schedulesIn(host.db, channelKey(place))).filter(({ owner }) => owner !== null).length >= PER_CHANNEL) {
    const limit = `This channel has its limit of ${PER_CHANNEL} schedules made in chat.`;
    throw new ThreadlingError("schedules-full", limit, "People can say `schedules` to delete one.");
  }
  const remind = typeof args.remind === "boolean" ? args.remind : undefined;
  const nextAt = firstTime(timing, now);
  return { id: randomId(), ...ownedBy(person), prompt, timing, place: placeToRun(place), nextAt, agent, remind };
}

const ownedBy = ({ id, name }: Person): Pick<Schedule, "owner" | "ownerName"> => ({ owner: id, ownerName: name });

/** The top of the channel, except where there are no threads, and in a private thread, whose task must stay private. */
const placeToRun = (place: Place): Place =>
  place.private || place.thread === place.channel ? place : { ...place, thread: undefined, title: undefined };

/** Rejects unless the task's starter may change that schedule. */
async function ownSchedule(
  host: BuiltinHost,
  args: JsonObject,
  scope: Scope,
): Promise<{ schedule: Schedule; person: Person }> {
  const person = requirePerson(scope, "A schedule is changed by its owner or an admin");
  const id = requiredText(args, "id", FIELD_CHARS);
  const schedule = (await schedulesIn(host.db, channelKey(scope.place))).find((one) => one.id === id);
  if (!schedule) throw refusal("This channel has no schedule with that id.", "schedule_list gives the ids.");
  if (schedule.owner === null) {
    throw refusal("That schedule is set in agent.json.", "An admin can change it there, or pause it with `schedules`.");
  }
  if (schedule.owner === person.id || host.isAdmin(person, scope.place)) return { schedule, person };
  throw refusal("Only the person who made this schedule, or an admin, can do that.", "Ask one of them.");
}

function changeFrom(args: JsonObject, schedule: Schedule, by: Person, agent = schedule.agent): Partial<Schedule> {
  const prompt = optionalText(args, "prompt", PROMPT_CHARS);
  const [cron, at, zone] = timingIn(args);
  if (!(prompt || cron || at || zone))
    throw refusal("Nothing would change.", "Give `prompt`, `cron`, `at` or `timezone`.");
  // New words must not run on someone else's sign-ins, or with servers that their author's agent lacks.
  const reworded = prompt && prompt !== schedule.prompt ? { prompt, agent, ...ownedBy(by) } : {};
  if (!(cron || at || zone)) return reworded;
  const now = Date.now();
  const times = cron || at ? { cron, at } : asWritten(schedule.timing);
  const timing = readTiming({ ...times, timezone: zone ?? schedule.timing.timezone }, now);
  return { ...reworded, timing, nextAt: schedule.paused ? null : firstTime(timing, now) };
}

/** As the tools take it: a single time is what the clocks of its zone show. */
const asWritten = (timing: Timing): { cron?: string; at?: string } =>
  "cron" in timing
    ? { cron: timing.cron }
    : { at: new Date(timing.at).toLocaleString("sv-SE", { timeZone: timing.timezone }).replace(" ", "T") };

const asListed = ({ id, name, ownerName, prompt, timing, paused, nextAt }: Schedule): object => ({
  id,
  ...(name ? { name, from: "agent.json" } : { owner: ownerName }),
  prompt,
  ...asWritten(timing),
  timezone: timing.timezone,
  ...(paused ? { paused: true } : { next: nextAt && inWords(nextAt, timing.timezone) }),
});

const describe = (opening: string, schedule: Schedule): string =>
  [
    `${opening} acts for ${shownName(schedule.ownerName)}:`,
    quote(clip(schedule.prompt, 500)),
    describeTimes(schedule),
  ].join("\n\n");

function describeTimes({ timing, paused }: Schedule): string {
  const once = "at" in timing;
  const times = once ? [timing.at] : nextTimes(timing, Date.now(), 3);
  return [
    `In the time zone ${code(timing.timezone)}, ${paused ? "once resumed, " : ""}it runs ${once ? "once" : "next"} on:`,
    ...times.map((at) => `- ${inWords(at, timing.timezone)}`),
  ].join("\n");
}
