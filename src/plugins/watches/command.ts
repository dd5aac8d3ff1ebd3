// The word `watches`, which lists and pauses a channel's watches.

import { idFrom } from "../../lib/ids.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { clip, code, literal, oneLine } from "../../lib/text.ts";
import { type Automation, type Command, configuredAutomation, type Host, type Place } from "../../port/index.ts";
import type { Watch } from "./settings.ts";

export const watchesAt = (host: Host<Watch[]>, { platform, channel }: Place): Watch[] =>
  host.options.filter(({ place }) => place.platform === platform && place.channel === channel);

function inWords({ from, contains }: Watch): string {
  const author = from.length ? ` from ${from.join(" or ")}` : "";
  const words = contains.length ? ` that contains ${contains.map((text) => `"${text}"`).join(" or ")}` : "";
  return `Each message${author}${words}`;
}

export const describeWatch = (host: Host, watch: Watch): Promise<Automation> =>
  configuredAutomation(host, { kind: "watch", name: watch.name, place: watch.place, when: inWords(watch) });

async function loadItem(host: Host, watch: Watch): Promise<Item> {
  const { name, when, paused } = await describeWatch(host, watch);
  const [verb, label] = paused ? ["resume", "Resume"] : ["pause", "Pause"];
  const task = literal(clip(oneLine(watch.prompt), 120));
  return {
    text: `${code(name)}: ${task}\n${literal(clip(when, 300))}.${paused ? " Paused." : ""}`,
    buttons: [{ action: `watches:${verb}:${idFrom(name)}`, label }],
  };
}

export const watchesCommand = (host: Host<Watch[]>): Command => ({
  word: "watches",
  summary: "The messages that I act on here without a mention",
  async run({ place }) {
    const items = await Promise.all(watchesAt(host, place).map((watch) => loadItem(host, watch)));
    if (items.length) return listing("Watches here:", items);
    return "There are no watches here. An admin can add one under `watches` in agent.json.";
  },
  async click(click, value) {
    const [verb, id] = value.split(":");
    const watch = watchesAt(host, click.place).find(({ name }) => idFrom(name) === id);
    if (!watch) return "That watch is gone.";
    // Where no admins are listed, anyone may manage what agent.json sets up.
    if (host.access.admins.length && !host.isAdmin(click.person, click.place))
      return "Only an admin can do that to a watch.";
    const { pause, resume } = await describeWatch(host, watch);
    await (verb === "pause" ? pause : resume)(click.person.id);
    const name = code(watch.name);
    return verb === "pause" ? `Paused ${name}. Say \`watches\` for the button that resumes it.` : `Resumed ${name}.`;
  },
});
