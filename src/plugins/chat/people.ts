// `chat__people`, and the person whom a name in another tool's arguments means.
import { z } from "zod";
import { requiredText } from "../../lib/arguments.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { asData, clip } from "../../lib/text.ts";
import type { Host, Profile } from "../../port/index.ts";
import { type Audience, isServed } from "./audience.ts";
import { toResult } from "./lines.ts";
import { unwrap } from "./places.ts";

const SHOWN = 20;
const NAME_CHARS = 80;

export const peopleParameters = z.object({ query: requiredText(100).describe("A name, or its start") });

/** The id in `U123…`, `@U123…` or a tag. */
export const personIdIn = (text: string): string | undefined =>
  /^(?:@!?)?((?=.*\d|[UWB])[A-Z\d]{9,20})$/.exec(unwrap(text))?.[1];

const wordsIn = (name: string): string[] =>
  name
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

/** Names in these scripts have no space between their parts. */
const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;

const isSame = (word: string, wanted: string): boolean => word === wanted;
const begins = (word: string, wanted: string): boolean =>
  UNSPACED.test(wanted) ? word.includes(wanted) : word.startsWith(wanted);

const fits = ({ names }: Profile, wanted: string[], test: typeof isSame): boolean =>
  names.map(wordsIn).some((words) => wanted.every((one) => words.some((word) => test(word, one))));

/** The audience rule for people: a guest sees only those in the same channel, and nobody those of another server. */
async function listVisible(host: Host, { channels, here, access }: Audience, name: string): Promise<Profile[]> {
  if (!channels.people)
    throw new ThreadlingError("no-people", `I cannot look people up on ${here.place.platform}.`, "Give their id.");
  const partner = here.place.direct && here.person ? await host.person(here.place, here.person) : undefined;
  const isOpen = here.place.direct
    ? partner?.standing === "member" || partner?.standing === "unvetted"
    : !(await channels.hasGuests(here));
  if (!isOpen) return channels.people(name, { guild: here.place.guild, channel: here });
  const guilds = (partner?.guilds ?? [here.place.guild]).filter(
    (guild) => !partner || isServed({ ...access, channels: [] }, { ...here.place, guild }),
  );
  const found = new Map<string, Profile>();
  for (const guild of guilds) for (const one of await channels.people(name, { guild })) found.set(one.id, one);
  return [...found.values()];
}

/** `whole` lists the people who match every word exactly, and `partial` those who match only by prefix. */
async function findPeople(
  host: Host,
  audience: Audience,
  name: string,
): Promise<Record<"whole" | "partial", Profile[]>> {
  const wanted = wordsIn(name);
  const visible = wanted.length ? await listVisible(host, audience, name.replace(/^@\s*/, "")) : [];
  const found = visible.filter((one) => fits(one, wanted, begins)).sort((a, b) => a.name.localeCompare(b.name));
  const whole = new Set(found.filter((one) => fits(one, wanted, isSame)));
  return { whole: [...whole], partial: found.filter((one) => !whole.has(one)) };
}

/** People choose their own names, so each is one line of JSON. */
function describe({ id, name, names, guest }: Profile): string {
  const others = [...new Set(names)].filter((one) => one !== name).map((one) => clip(one, NAME_CHARS));
  return asData({ name: clip(name, NAME_CHARS), id, also: others.join(", ") || undefined, guest: guest || undefined });
}

/** Sets `person` if exactly one person matches every word. `refusal` is an error that lists the candidates, if any. */
export async function findNamed(
  host: Host,
  audience: Audience,
  name: string,
): Promise<{ person?: Profile; refusal?: ThreadlingError }> {
  const { whole, partial } = await findPeople(host, audience, name);
  const candidates = whole.length ? whole : partial;
  if (!candidates.length) return {};
  const message = whole.length > 1 ? `${whole.length} people have that name.` : "I could not be sure who that is.";
  const lines = candidates.slice(0, SHOWN).map(describe).join("\n");
  const refusal = new ThreadlingError(
    "arguments",
    message,
    `Ask which of these is meant, and give their id:\n${lines}`,
  );
  return { person: whole.length === 1 ? whole[0] : undefined, refusal };
}

export async function people(host: Host, audience: Audience, query: string): Promise<object> {
  const { whole, partial } = await findPeople(host, audience, query);
  const found = [...whole, ...partial];
  return toResult(
    [
      found.length ? "People with that name:" : "I found nobody of that name here. Try the first name alone.",
      found.length > SHOWN && `These are ${SHOWN} of ${found.length}. Give more of the name.`,
    ],
    found.slice(0, SHOWN).map((one) => ({ text: describe(one), sources: [{ author: one.id }] })),
    [],
  );
}
