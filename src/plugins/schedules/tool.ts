import type { JsonObject } from "../../agent/model.ts";
import type { Scope } from "../../agent/scope.ts";
import type { Tool } from "../../agent/toolbox.ts";
import { channelKey } from "../../bot/place.ts";
import { type Place } from "../../agent/scope.ts";
import type { Db } from "../../store/schema.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { clip, code, quote, shownName } from "../../util/text.ts";
import { optionalText, requiredText } from "../common.ts";
import { addSchedule, type Schedule, schedulesIn } from "./store.ts";
import { firstTime, inWords, nextTimes, readTiming } from "./times.ts";

const PER_ROOM = 20;
const PROMPT_CHARS = 4000;
const FIELD_CHARS = 200;

const PARAMETERS = {
  type: "object",
  properties: {
    prompt: { type: "string", description: "The whole task; it will not see this thread" },
    cron: { type: "string", description: "To repeat: 5 fields" },
    at: { type: "string", description: "Or once: YYYY-MM-DDTHH:MM" },
    timezone: { type: "string", description: "IANA; default the asker's" },
  },
  required: ["prompt"],
};

export const scheduleCreate = (db: Db): Tool => ({
  id: "builtin/schedule_create",
  name: "schedule_create",
  description: "Run a task or reminder later in this channel.",
  parameters: PARAMETERS,
  readOnly: false,
  policy: "ask",
  alwaysAsks: true,
  async preview(args, scope) {
    const schedule = await draft(db, args, scope);
    const heading = `A schedule that acts for ${shownName(schedule.ownerName)}:`;
    return [heading, quote(clip(schedule.prompt, 500)), describeTimes(schedule)].join("\n\n");
  },
  async run(args, context) {
    const schedule = await draft(db, args, context);
    const times = describeTimes(schedule);
    await addSchedule(db, schedule);
    return { outcome: "ok", text: `Created. ${times}\nPeople can say \`schedules\` to pause, run or delete it.` };
  },
});

async function draft(db: Db, args: JsonObject, { place, person }: Scope): Promise<Schedule> {
  if (!person) {
    const cause = "A schedule acts for its creator, and this task acts for no person.";
    throw new ThreadlingError("no-person", cause, "Someone has to ask for it in chat.");
  }
  const prompt = requiredText(args, "prompt", PROMPT_CHARS);
  const [cron, at, zone] = ["cron", "at", "timezone"].map((key) => optionalText(args, key, FIELD_CHARS));
  const now = Date.now();
  const timing = readTiming({ cron, at, timezone: zone ?? person.timezone ?? "UTC" }, now);
  if ((await schedulesIn(db, channelKey(place))).filter(({ owner }) => owner !== null).length >= PER_ROOM) {
    const limit = `This channel has its limit of ${PER_ROOM} schedules made in chat.`;
    throw new ThreadlingError("schedules-full", limit, "People can say `schedules` to delete one.");
  }
  const nextAt = firstTime(timing, now);
  return { id: randomId(), owner: person.id, ownerName: person.name, prompt, timing, place: homeOf(place), nextAt };
}

/** The top of the channel, unless there are no threads there or it would bring a private thread into the open. */
const homeOf = (place: Place): Place =>
  place.private || place.thread === place.channel ? place : { ...place, thread: undefined, title: undefined };

function describeTimes({ timing }: Schedule): string {
  const once = "at" in timing;
  const times = once ? [timing.at] : nextTimes(timing, Date.now(), 3);
  return [
    `In the time zone ${code(timing.timezone)}, it runs ${once ? "once" : "next"} on:`,
    ...times.map((at) => `- ${inWords(at, timing.timezone)}`),
  ].join("\n");
}
