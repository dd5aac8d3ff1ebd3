// Listing, pausing, resuming and deleting watches by hand: with the word `watches`, or in the console.

import { AUTOMATION } from "../../lib/automation-phrases.ts";
import { idFrom } from "../../lib/ids.ts";
import { joined, mapText, pack, sentences, unpack } from "../../lib/language.ts";
import { clip, code, literal, oneLine, shownName } from "../../lib/text.ts";
import {
  type Automation,
  automationCommand,
  type Command,
  configuredAutomation,
  type Host,
  type ListedAutomation,
  loggedAction,
} from "../../port/index.ts";
import { filterInWords, titleOf } from "./describe.ts";
import { WATCHES } from "./phrases.ts";
import { sourceOf, type Watch } from "./settings.ts";
import { amendWatch, listWatches, removeWatch } from "./store.ts";

export async function automationOf(host: Host, watch: Watch): Promise<Automation> {
  const { name, place, owner, paused } = watch;
  const entry = { kind: "watch", name, place, when: String(await filterInWords(host, watch, oneLine)) } as const;
  if (owner === null) return configuredAutomation(host, entry);
  const source = sourceOf(watch);
  const setPaused = (to: Watch["paused"]) => () =>
    amendWatch(host, watch, (current) => (Boolean(current.paused) === Boolean(to) ? undefined : { paused: to }));
  return {
    ...entry,
    id: name,
    name: watch.prompt,
    owner: { id: owner, name: watch.ownerName },
    private: watch.sources?.some((one) => one.private),
    source,
    paused: Boolean(paused),
    pausedWhy: paused && unpack(paused),
    pause: loggedAction(host, source, "pause", setPaused(pack(AUTOMATION.onRequest()))),
    resume: loggedAction(host, source, "resume", setPaused(undefined)),
    remove: loggedAction(host, source, "delete", () => removeWatch(host, watch)),
  };
}

async function loadEntry(host: Host, watch: Watch): Promise<ListedAutomation> {
  const { name, owner, ownerName, prompt } = watch;
  const [automation, filter] = await Promise.all([automationOf(host, watch), filterInWords(host, watch)]);
  const about = [
    owner ? AUTOMATION.owner({ name: shownName(ownerName) }) : AUTOMATION.fromSettings({ name: code(name) }),
    mapText(filter, (said) => clip(said, 300)),
    automation.paused && AUTOMATION.statePaused({ why: automation.pausedWhy ?? AUTOMATION.onRequest() }),
  ].map((text) => text && AUTOMATION.sentence({ text }));
  return {
    ...automation,
    key: idFrom(name),
    text: joined([literal(clip(oneLine(prompt), 120)), sentences(...about)], "\n"),
    title: titleOf(watch),
    manager: owner ?? undefined,
    refusal: owner ? WATCHES.ownerOnly() : WATCHES.adminsOnly(),
  };
}

export const watchesCommand = (host: Host<Watch[]>): Command =>
  automationCommand(host, {
    word: "watches",
    phrases: WATCHES,
    list: async (place) => Promise.all((await listWatches(host, place)).map((watch) => loadEntry(host, watch))),
  });
