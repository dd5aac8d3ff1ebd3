// The word `watches`, which lists a channel's and pauses them.
import type { Place } from "../../agent/scope.ts";
import { idFrom } from "../../lib/ids.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { clip, code, literal, oneLine } from "../../lib/text.ts";
import type { Automation } from "../../port/automation.ts";
import type { Command } from "../../port/command.ts";
import { automationOf, mayManage } from "../automation.ts";
import type { BuiltinHost } from "../host.ts";
import type { Watch } from "./settings.ts";

export const watchesAt = (host: BuiltinHost, { platform, channel }: Place): Watch[] =>
  host.settings.watches.filter(({ place }) => place.platform === platform && place.channel === channel);

function inWords({ from, contains }: Watch): string {
  const author = from.length ? ` from ${from.join(" or ")}` : "";
  const words = contains.length ? ` that contains ${contains.map((text) => `"${text}"`).join(" or ")}` : "";
  return `Each message${author}${words}`;
}

const describe = (host: BuiltinHost, watch: Watch): Promise<Automation> =>
  automationOf(host, { kind: watch.kind, name: watch.name, place: watch.place, when: inWords(watch) });

export const listWatches = (host: BuiltinHost, watches: Watch[]): Promise<Automation[]> =>
  Promise.all(watches.map((watch) => describe(host, watch)));

async function itemOf(host: BuiltinHost, watch: Watch): Promise<Item> {
  const { name, when, paused } = await describe(host, watch);
  const [verb, label] = paused ? ["resume", "Resume"] : ["pause", "Pause"];
  const task = literal(clip(oneLine(watch.prompt), 120));
  return {
    text: `${code(name)}: ${task}\n${literal(clip(when, 300))}.${paused ? " Paused." : ""}`,
    buttons: [{ action: `watches:${verb}:${idFrom(name)}`, label }],
  };
}

export const watchesCommand = (host: BuiltinHost): Command => ({
  word: "watches",
  summary: "The messages that I act on here without a mention",
  async run({ place }) {
    const items = await Promise.all(watchesAt(host, place).map((watch) => itemOf(host, watch)));
    if (items.length) return listing("Watches here:", items);
    return "There are no watches here. An admin can add one under `watches` in agent.json.";
  },
  async click(click, value) {
    const [verb, id] = value.split(":");
    const watch = watchesAt(host, click.place).find(({ name }) => idFrom(name) === id);
    if (!watch) return "That watch is gone.";
    if (!mayManage(host, click)) return "Only an admin can do that to a watch.";
    const { pause, resume } = await describe(host, watch);
    await (verb === "pause" ? pause : resume)(click.person.id);
    const name = code(watch.name);
    return verb === "pause" ? `Paused ${name}. Say \`watches\` for the button that resumes it.` : `Resumed ${name}.`;
  },
});
