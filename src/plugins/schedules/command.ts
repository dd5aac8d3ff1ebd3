// The word `schedules`, which lists and manages a channel's schedules.

import { explanation, hasCode } from "../../lib/errors.ts";
import { sentences } from "../../lib/language.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { clip, code, literal, oneLine, shownName } from "../../lib/text.ts";
import type { Command, CommandContext, Host, Language, Text } from "../../port/index.ts";
import { boldTitle, timeInWords, timingInWords } from "./describe.ts";
import { automationOf } from "./manage.ts";
import { SAY } from "./phrases.ts";
import { listSchedules, removeSchedule, type Schedule } from "./store.ts";

export const schedulesCommand = (host: Host): Command => ({
  word: "schedules",
  summary: SAY.summary(),
  async run({ place, language }) {
    const items = (await listSchedules(host, place)).map((schedule) => itemOf(schedule, language));
    return items.length ? listing(language.say(SAY.heading()), items) : language.say(SAY.none());
  },
  async click(click, rest) {
    const answer = await press(host, click, rest).catch((error: unknown) => {
      if (hasCode(error, "schedule")) return explanation(error);
      throw error;
    });
    return click.language.say(answer);
  },
});

function itemOf({ id, owner, ownerName, name, prompt, timing, nextAt, paused }: Schedule, language: Language): Item {
  const origin = name ? SAY.fromSettings({ name: code(name) }) : SAY.owner({ name: shownName(ownerName) });
  const next = nextAt ? SAY.stateNext({ time: timeInWords(nextAt, timing) }) : SAY.stateOver();
  // A single time is its own next run.
  const state = paused ? SAY.statePaused({ why: paused }) : !(nextAt && "at" in timing) && next;
  const about = sentences(
    ...[origin, timingInWords(timing), state].flatMap((text) => (text ? SAY.sentence({ text }) : [])),
  );
  const button = (verb: "pause" | "resume" | "run" | "delete") => ({
    action: `schedules:${verb}:${id}`,
    label: language.say(SAY[verb]()),
  });
  return {
    text: `${literal(clip(oneLine(prompt), 120))}\n${language.say(about)}`,
    buttons: [
      button(paused ? "resume" : "pause"),
      button("run"),
      ...(owner === null ? [] : [{ ...button("delete"), style: "danger" as const }]),
    ],
  };
}

async function press(host: Host, click: CommandContext, rest: string): Promise<Text> {
  const [verb, id] = rest.split(":");
  const schedule = (await listSchedules(host, click.place)).find((candidate) => candidate.id === id);
  if (!schedule) return SAY.gone();
  const refusal = refusalFor(host, click, schedule);
  if (refusal) return refusal;

  const title = boldTitle(schedule);
  const { pause, resume, runNow } = automationOf(host, schedule);
  const by = click.person.id;
  if (verb === "pause") return pause(by).then(() => SAY.paused({ title }));
  if (verb === "resume")
    return schedule.paused ? resume(by).then(() => SAY.resumed({ title })) : SAY.notPaused({ title });
  if (verb === "run") return runNow(by).then(() => SAY.starting({ title }));
  if (verb !== "delete" || schedule.owner === null) return SAY.staleButton();
  await removeSchedule(host, schedule.id);
  host.log.info({ schedule: id, person: by, verb }, "A schedule's button was pressed");
  return SAY.deleted({ title });
}

function refusalFor(host: Host, { person, place }: CommandContext, { owner }: Schedule): Text | undefined {
  if (owner === person.id || host.isAdmin(person, place)) return undefined;
  if (owner !== null) return SAY.ownerOnly();
  // Where no admins are listed, anyone may manage what agent.json sets up.
  return host.access.admins.length ? SAY.adminOnly() : undefined;
}
