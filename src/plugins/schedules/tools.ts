// The tools with which the model makes, lists, changes and deletes a channel's schedules.

import { z } from "zod";
import { optionalText, requiredText } from "../../lib/arguments.ts";
import { randomId } from "../../lib/ids.ts";
import {
  type Host,
  type Person,
  type Place,
  requireNewOwner,
  requireOwn,
  type Scope,
  type Tool,
  tool,
  toolResult,
} from "../../port/index.ts";
import { describe } from "./describe.ts";
import { exactTime } from "./exact-time.ts";
import { amend } from "./manage.ts";
import { SAY } from "./phrases.ts";
import { addSchedule, listSchedules, type NewSchedule, removeSchedule, type Schedule } from "./store.ts";
import { firstTime, inWords, nextTimes, readTiming, refusal, type Timing, wallClock } from "./times.ts";
import { TITLES } from "./title-phrases.ts";

const PROMPT_CHARS = 4000;
const TITLE_CHARS = 100;
const FIELD_CHARS = 200;
const ASKS = { trusted: true, alwaysAsks: true };
const group = { name: "schedules", summary: "list, change or delete schedules" };

const field = optionalText(FIELD_CHARS);
const createArguments = z.object({
  prompt: requiredText(PROMPT_CHARS).describe("The whole task; it will not see this thread"),
  at: field.describe('Once: "in 20 minutes", "tomorrow 15:00" or YYYY-MM-DDTHH:MM'),
  cron: field.describe('Or to repeat: "30 8 * * 5" is every Friday at 8:30'),
  timezone: field.describe("IANA; default the asker's"),
  title: optionalText(TITLE_CHARS).describe("Heads its posts"),
  // Any other value, such as "", counts as absent.
  remind: z
    .unknown()
    .transform((value) => (typeof value === "boolean" ? value : undefined))
    .optional()
    .meta({ type: "boolean", description: "Tag the asker" }),
});
const changeArguments = z.object({
  id: requiredText(FIELD_CHARS),
  prompt: optionalText(PROMPT_CHARS),
  cron: field,
  at: field,
  timezone: field,
});

/** Resolves a relative time before the card is shown, since the approval may come hours later. */
const pin: Tool["pin"] = (args, { person }) => {
  const at = typeof args.at === "string" && exactTime(args.at, String(args.timezone || person.timezone || "UTC"));
  return at ? { ...args, at } : args;
};

export const scheduleTools = (host: Host): Tool[] => [
  tool({
    name: "schedule_create",
    title: TITLES.scheduleCreate(),
    description:
      "Remind or ping someone later, or run a task in this channel every hour, morning, day, weekday, week or month.",
    parameters: createArguments,
    rareArguments: ["timezone", "remind", "title"],
    pin,
    ...ASKS,
    preview: async (args, scope) => describe(await planSchedule(host, args, scope)),
    async run(args, context) {
      const schedule = await planSchedule(host, args, context);
      await addSchedule(host, { ...schedule, sources: await context.sources() });
      return { created: true, ...nextRuns(schedule), command: "`schedules` pauses, runs or deletes it" };
    },
  }),
  tool({
    name: "schedule_list",
    title: TITLES.scheduleList(),
    description: "List this channel's schedules and reminders.",
    parameters: z.object({}),
    group,
    readOnly: true,
    trusted: true,
    async run(_args, { place }) {
      const all = await listSchedules(host, place);
      const sources = all.flatMap(({ owner, sources = [] }) => (owner ? [{ author: owner }, ...sources] : []));
      return toolResult({ text: JSON.stringify(all.map(asListed)), sources });
    },
  }),
  tool({
    name: "schedule_change",
    title: TITLES.scheduleChange(),
    description: "Change or move a schedule or reminder. Give only what changes.",
    parameters: changeArguments,
    pin,
    group,
    ...ASKS,
    async preview(args, scope) {
      const { schedule, person } = await loadOwnSchedule(host, args.id, scope);
      const changed = { ...schedule, ...changeFrom(args, schedule, person, scope.agent) };
      return describe(changed, { opening: SAY.changes(), prompt: schedule.prompt });
    },
    async run(args, context) {
      const { schedule, person } = await loadOwnSchedule(host, args.id, context);
      const sources = await context.sources();
      const changed = await amend(host, schedule.id, (current) => {
        // The run that is starting would end by setting the next time from the old timing.
        if (current.firing) throw refusal("That schedule is starting just now.", "Try again in a moment.");
        const change = changeFrom(args, current, person, context.agent);
        return change.prompt ? { ...change, sources } : change;
      });
      return { changed: true, ...nextRuns(changed ?? schedule) };
    },
  }),
  tool({
    name: "schedule_delete",
    title: TITLES.scheduleDelete(),
    description: "Delete or cancel a schedule or reminder.",
    parameters: changeArguments.pick({ id: true }),
    group,
    ...ASKS,
    async preview({ id }, scope) {
      const { schedule } = await loadOwnSchedule(host, id, scope);
      return describe(schedule, { opening: SAY.deletes(), prompt: schedule.prompt });
    },
    async run({ id }, context) {
      await removeSchedule(host, (await loadOwnSchedule(host, id, context)).schedule.id);
      return { deleted: true };
    },
  }),
];

async function planSchedule(host: Host, args: z.output<typeof createArguments>, scope: Scope): Promise<NewSchedule> {
  const { place, agent } = scope;
  const person = await requireNewOwner(host, scope, "schedule", await listSchedules(host, place));
  const { prompt, cron, at, timezone: zone, remind, title } = args;
  const now = Date.now();
  const timing = readTiming({ cron, at, timezone: zone ?? person.timezone ?? "UTC" }, now);
  const nextAt = firstTime(timing, now);
  return { id: randomId(), ...ownedBy(person), title, prompt, timing, place: placeToRun(place), nextAt, agent, remind };
}

const ownedBy = ({ id, name }: Person): Pick<Schedule, "owner" | "ownerName"> => ({ owner: id, ownerName: name });

/** Runs go to the top of the channel. A private thread, or a place without threads, keeps them. */
const placeToRun = ({ title: _, ...place }: Place): Place =>
  place.private || place.thread === place.channel ? place : { ...place, thread: undefined };

/** Rejects unless the task's starter may change that schedule. */
async function loadOwnSchedule(host: Host, id: string, scope: Scope): Promise<{ schedule: Schedule; person: Person }> {
  const named = (await listSchedules(host, scope.place)).find((one) => one.id === id);
  const { found: schedule, person } = requireOwn(host, scope, "schedule", named);
  return { schedule, person };
}

function changeFrom(
  args: z.output<typeof changeArguments>,
  schedule: Schedule,
  by: Person,
  agent = schedule.agent,
): Partial<Schedule> {
  const { prompt, cron, at, timezone: zone } = args;
  if (!(prompt || cron || at || zone))
    throw refusal("Nothing would change.", "Give `prompt`, `cron`, `at` or `timezone`.");
  // A new prompt drops the title, which described the old prompt. Its author becomes the owner, so that it cannot use
  // someone else's sign-ins, or servers that the author's agent lacks.
  const reworded = prompt && prompt !== schedule.prompt ? { prompt, title: undefined, agent, ...ownedBy(by) } : {};
  if (!(cron || at || zone)) return reworded;
  const now = Date.now();
  const times = cron || at ? { cron, at } : asWritten(schedule.timing);
  const timing = readTiming({ ...times, timezone: zone ?? schedule.timing.timezone }, now);
  return { ...reworded, timing, nextAt: schedule.paused ? null : firstTime(timing, now) };
}

/** A timing in the form of the tools' arguments, where `at` is the local time in its zone. */
const asWritten = (timing: Timing): { cron?: string; at?: string } =>
  "cron" in timing ? { cron: timing.cron } : { at: wallClock(timing.at, timing.timezone) };

const asListed = ({ id, name, ownerName, prompt, timing, paused, nextAt }: Schedule): object => ({
  id,
  ...(name ? { name, from: "agent.json" } : { owner: ownerName }),
  prompt,
  ...asWritten(timing),
  timezone: timing.timezone,
  ...(paused ? { paused: true } : { next: nextAt && inWords(nextAt, timing.timezone) }),
});

const timesOf = (timing: Timing): string[] =>
  ("at" in timing ? [timing.at] : nextTimes(timing, Date.now(), 3)).map((at) => inWords(at, timing.timezone));

/** Results are data, because a small model repeats its call after a result in sentences. */
const nextRuns = ({ timing, paused }: NewSchedule): object => ({
  runs: timesOf(timing),
  timezone: timing.timezone,
  ...(paused && { paused }),
});
