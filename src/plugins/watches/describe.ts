// A watch in words, for its card, the list and the console.
import { AUTOMATION } from "../../lib/automation-phrases.ts";
import { joined, Phrase, sentences, type Text } from "../../lib/language.ts";
import { SECOND } from "../../lib/limits.ts";
import { clip, code, literal, oneLine, shownName } from "../../lib/text.ts";
import { within } from "../../lib/time.ts";
import type { Host } from "../../port/index.ts";
import { WATCHES } from "./phrases.ts";
import type { Watch } from "./settings.ts";

const LOOKUP_MS = 1.5 * SECOND;

/** Plain text that identifies a watch within its channel. */
export const nameOf = ({ owner, name, prompt }: Watch): string => (owner === null ? name : clip(oneLine(prompt), 60));

export const titleOf = (watch: Watch): string =>
  watch.owner === null ? code(watch.name) : `**${literal(nameOf(watch))}**`;

/** Describes the watch's filter. Roles, groups and people whose lookup fails or is slow are shown by id. */
export async function filterInWords(
  host: Host,
  { place, from, contains }: Watch,
  escaped: (text: string) => string = literal,
): Promise<Phrase> {
  const lookUp = async (id: string): Promise<string> =>
    (await within(LOOKUP_MS, host.person(place, id)).catch(() => undefined))?.name || id;
  const anyOf = (items: string[]): Phrase =>
    new Phrase(({ tag }) => new Intl.ListFormat(tag, { type: "disjunction" }).format(items.map(escaped)));
  const values = {
    from: anyOf(await Promise.all(from.map(lookUp))),
    words: anyOf(contains.map((text) => `"${text}"`)),
  };
  if (from.length) return contains.length ? WATCHES.eachFromWith(values) : WATCHES.eachFrom(values);
  return contains.length ? WATCHES.eachWith(values) : WATCHES.each();
}

/** The preview on an approval card. For a change, `existing` adds the current prompt. */
export async function describe(
  host: Host,
  watch: Watch,
  existing?: { opening: Text; prompt: string },
): Promise<Phrase> {
  const starts = WATCHES.starts({ messages: await filterInWords(host, watch) });
  return joined(
    [
      existing && joined([existing.opening, code(clip(existing.prompt, 200))]),
      sentences(starts, AUTOMATION.actsFor({ name: shownName(watch.ownerName) })),
    ],
    "\n\n",
  );
}
