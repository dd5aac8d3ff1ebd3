// Looks up the watched channels. A deleted channel sends no messages, so no failed run would reveal the problem.
import { fault, ok } from "../../lib/check.ts";
import { channelKey, type Host } from "../../port/index.ts";
import type { Watch } from "./settings.ts";
import { isWatchPaused, listWatches } from "./store.ts";

const KIND = "watched channel";

export async function reportChannels(host: Host<Watch[]>): Promise<void> {
  const watches = await listWatches(host);
  const paused = await Promise.all(watches.map((watch) => isWatchPaused(host, watch)));
  const places = new Map(watches.flatMap(({ place }, n) => (paused[n] ? [] : [[channelKey(place), place]])));
  host.health.keepOnly(KIND, [...places.keys()]);
  for (const [name, { platform, channel }] of places) {
    const channels = host.platform(platform)?.channels;
    // A lookup that fails says nothing about the channel, and the platform reports its own outage.
    const isThere = await channels?.get({ channel }).then(Boolean, () => undefined);
    if (isThere === undefined) continue;
    const remedy = "Add the bot to that channel, or pause or delete its watches under Automation in the console.";
    const finding = isThere
      ? ok(name, "The bot is in it.")
      : fault(name, "Its watches cannot fire: the channel is gone, or the bot is not in it.", remedy);
    host.health.report(KIND, finding);
  }
}
