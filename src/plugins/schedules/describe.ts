// A schedule in words, for its card, its heading and the list.
import { createRequire } from "node:module";
import { AUTOMATION } from "../../lib/automation-phrases.ts";
import { joined, mapText, Phrase, sentences, type Text } from "../../lib/language.ts";
import { clip, code, literal, oneLine, shownName } from "../../lib/text.ts";
import { SAY } from "./phrases.ts";
import type { NewSchedule } from "./store.ts";
import { inWords, nextTimes, type Timing } from "./times.ts";

/** cronstrue has these languages only by region. */
const REGIONS: Record<string, string> = { pt: "pt_BR", zh: "zh_CN" };

const patternInWords = (cron: string): Phrase =>
  new Phrase(({ tag }) => {
    // Loaded here, since most bots never describe a pattern.
    const { default: cronstrue }: { default: typeof import("cronstrue").default } = createRequire(import.meta.url)(
      "cronstrue/i18n",
    );
    const [language = ""] = tag.split("-");
    const locale = [tag.replace("-", "_"), REGIONS[language], language].find((one) => one && one in cronstrue.locales);
    // Only cronstrue's verbose form says "every day", so daily patterns use it.
    const verbose = /^(@daily|\d+ [\d,]+ \* \* \*)$/.test(cron);
    try {
      // cronstrue's Japanese starts with a needless "carried out at the following".
      return cronstrue.toString(cron, { locale, verbose, use24HourTimeFormat: true }).replace(/^次において実施\s*/, "");
    } catch {
      // croner reads a few patterns that cronstrue does not.
      return cron;
    }
  });

export const timeInWords = (at: number, { timezone }: Timing): Phrase =>
  new Phrase(({ tag }) => inWords(at, timezone, tag));

/** Returns Markdown. For plain text, pass an `escaped` that changes nothing. */
export const timingInWords = (timing: Timing, escaped: (text: string) => string = literal): Phrase =>
  SAY.zoned({
    when:
      "at" in timing
        ? SAY.once({ time: timeInWords(timing.at, timing) })
        : mapText(patternInWords(timing.cron), escaped),
    zone: escaped(timing.timezone),
  });

/** Plain text that heads a run's post. A prompt is an order to the model, and would make a poor heading. */
export const headingOf = ({ name, title, timing, remind }: NewSchedule): Text =>
  name ?? title ?? ("at" in timing || remind ? SAY.reminder() : SAY.repeating({ when: patternInWords(timing.cron) }));

/** Markdown that identifies a schedule within its channel. */
export const boldTitle = ({ name, title, prompt }: NewSchedule): string =>
  `**${literal(name ?? title ?? clip(oneLine(prompt), 60))}**`;

/** The preview on an approval card. For a change or deletion, `existing` adds the current prompt. */
export function describe(schedule: NewSchedule, existing?: { opening: Text; prompt: string }): Phrase {
  const { timing, paused, ownerName } = schedule;
  const times = "cron" in timing ? nextTimes(timing, Date.now(), 3) : [];
  const list = times.map((at) => joined(["-", timeInWords(at, timing)]));
  return joined(
    [
      existing && joined([existing.opening, code(clip(existing.prompt, 200))]),
      sentences(
        AUTOMATION.sentence({ text: timingInWords(timing) }),
        AUTOMATION.actsFor({ name: shownName(ownerName) }),
      ),
      list.length > 0 && joined([paused ? SAY.nextOnceResumed() : SAY.next(), ...list], "\n"),
    ],
    "\n\n",
  );
}
