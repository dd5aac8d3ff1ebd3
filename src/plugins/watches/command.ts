// The word `watches`, which lists and pauses a channel's watches.

import { idFrom } from "../../lib/ids.ts";
import { ENGLISH, type Language } from "../../lib/language.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { clip, code, literal, oneLine } from "../../lib/text.ts";
import { type Automation, type Command, configuredAutomation, type Host, type Place } from "../../port/index.ts";
import { WATCHES } from "./phrases.ts";
import type { Watch } from "./settings.ts";

export const watchesAt = (host: Host<Watch[]>, { platform, channel }: Place): Watch[] =>
  host.options.filter(({ place }) => place.platform === platform && place.channel === channel);

function inWords({ from, contains }: Watch, language: Language): string {
  const anyOf = (items: string[]): string => new Intl.ListFormat(language.tag, { type: "disjunction" }).format(items);
  const values = { from: anyOf(from), words: anyOf(contains.map((text) => `"${text}"`)) };
  if (from.length) return language.say(contains.length ? WATCHES.eachFromWith(values) : WATCHES.eachFrom(values));
  return language.say(contains.length ? WATCHES.eachWith(values) : WATCHES.each());
}

export const describeWatch = (host: Host, watch: Watch): Promise<Automation> =>
  configuredAutomation(host, { kind: "watch", name: watch.name, place: watch.place, when: inWords(watch, ENGLISH) });

async function loadItem(host: Host, watch: Watch, language: Language): Promise<Item> {
  const { name, paused } = await describeWatch(host, watch);
  const verb = paused ? "resume" : "pause";
  const task = literal(clip(oneLine(watch.prompt), 120));
  const when = literal(clip(inWords(watch, language), 300));
  return {
    text: `${code(name)}: ${task}\n${when}${paused ? ` · ${language.say(WATCHES.isPaused())}` : ""}`,
    buttons: [{ action: `watches:${verb}:${idFrom(name)}`, label: language.say(WATCHES[verb]()) }],
  };
}

export const watchesCommand = (host: Host<Watch[]>): Command => ({
  word: "watches",
  summary: WATCHES.summary(),
  async run({ place, language }) {
    const items = await Promise.all(watchesAt(host, place).map((watch) => loadItem(host, watch, language)));
    return items.length ? listing(language.say(WATCHES.heading()), items) : language.say(WATCHES.none());
  },
  async click({ place, person, language }, value) {
    const [verb, id] = value.split(":");
    const watch = watchesAt(host, place).find(({ name }) => idFrom(name) === id);
    if (!watch) return language.say(WATCHES.gone());
    // Where no admins are listed, anyone may manage what agent.json sets up.
    if (host.access.admins.length && !host.isAdmin(person, place)) return language.say(WATCHES.adminsOnly());
    const { pause, resume } = await describeWatch(host, watch);
    await (verb === "pause" ? pause : resume)(person.id);
    return language.say(WATCHES[verb === "pause" ? "paused" : "resumed"]({ name: code(watch.name) }));
  },
});
