// Tasks that a new message in a channel starts, such as another bot's alert. They come from agent.json, or are made in chat.
import { checkPlatforms } from "../../lib/automation.ts";
import { type Check, warning } from "../../lib/check.ts";
import { every } from "../../lib/every.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { definePlugin, type Host } from "../../port/index.ts";
import { automationOf, watchesCommand } from "./command.ts";
import { fire, fits } from "./fire.ts";
import { reportChannels } from "./health.ts";
import { options, type Watch } from "./settings.ts";
import { postSkipNotice } from "./skips.ts";
import { listWatches } from "./store.ts";
import { watchTools } from "./tools.ts";

const CHANNEL_CHECK_MS = 5 * MINUTE;

export default definePlugin(options, (host) => {
  /** The names of the watches that may have skips to report. While there are none, the poll costs no query. */
  const noticePending = new Set<string>();
  async function postSkipNotices(): Promise<void> {
    if (!noticePending.size) return;
    const watches = await listWatches(host);
    for (const name of [...noticePending]) {
      const watch = watches.find((one) => one.name === name && host.platforms.includes(one.place.platform));
      noticePending.delete(name);
      let isPending = true;
      try {
        isPending = watch !== undefined && (await postSkipNotice(host, watch));
      } finally {
        if (isPending) noticePending.add(name);
      }
    }
  }
  const reportWatchedChannels = (): Promise<void> => reportChannels(host);
  let stops: (() => void)[] = [];
  return {
    name: "watches",
    tools: watchTools(host),
    commands: [watchesCommand(host)],
    async onMessage(place, read) {
      const here = await listWatches(host, place);
      if (!here.length) return;
      const message = await read();
      for (const watch of here.filter((one) => fits(host, one, place, message))) {
        if ((await fire(host, watch, place, message)) === "skipped") noticePending.add(watch.name);
      }
    },
    async start() {
      // The previous process may have stopped before it reported its skips.
      for (const { name } of await listWatches(host)) noticePending.add(name);
      stops = [
        every(SECOND, host.log, postSkipNotices),
        every(CHANNEL_CHECK_MS, host.log, reportWatchedChannels, SECOND),
      ];
    },
    stop() {
      for (const stop of stops) stop();
    },
    automations: async () => Promise.all((await listWatches(host)).map((watch) => automationOf(host, watch))),
    check: async () => [...checkPlatforms("Watch", host.options, host.platforms), ...checkChannels(host)],
  };
});

function checkChannels({ options: watches, access }: Host<Watch[]>): Check[] {
  const detail = "Its channel is not in `access.channels`, so nobody can reply to its answers or approve its calls.";
  return watches
    .filter(({ place }) => access.channels.length && !access.channels.includes(place.channel))
    .map(({ name, place }) => warning(`Watch ${name}`, detail, `Add ${place.channel} to that list.`));
}
