// The word `schedules`, which lists and manages a channel's schedules.

import { AUTOMATION } from "../../lib/automation-phrases.ts";
import { joined, sentences, type Text, unpack } from "../../lib/language.ts";
import { clip, code, literal, oneLine, shownName } from "../../lib/text.ts";
import { automationCommand, type Command, type Host } from "../../port/index.ts";
import { boldTitle, timeInWords, timingInWords } from "./describe.ts";
import { automationOf } from "./manage.ts";
import { SAY } from "./phrases.ts";
import { listSchedules, type Schedule } from "./store.ts";

export const schedulesCommand = (host: Host): Command =>
  automationCommand(host, {
    word: "schedules",
    phrases: SAY,
    list: async (place) =>
      (await listSchedules(host, place)).map((schedule) => ({
        ...automationOf(host, schedule),
        key: schedule.id,
        text: entryOf(schedule),
        title: boldTitle(schedule),
        manager: schedule.owner ?? undefined,
        refusal: schedule.owner ? SAY.ownerOnly() : SAY.adminOnly(),
      })),
  });

function entryOf({ ownerName, name, prompt, timing, nextAt, paused }: Schedule): Text {
  const origin = name
    ? AUTOMATION.fromSettings({ name: code(name) })
    : AUTOMATION.owner({ name: shownName(ownerName) });
  const next = nextAt ? SAY.stateNext({ time: timeInWords(nextAt, timing) }) : SAY.stateOver();
  // A one-off schedule's timing already states its next run.
  const state = paused ? AUTOMATION.statePaused({ why: unpack(paused) }) : !(nextAt && "at" in timing) && next;
  const about = [origin, timingInWords(timing), state].map((text) => text && AUTOMATION.sentence({ text }));
  return joined([literal(clip(oneLine(prompt), 120)), sentences(...about)], "\n");
}
