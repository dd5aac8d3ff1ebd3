// Tasks that a new message in a channel starts, such as another bot's alert.
import type { Place } from "../../agent/scope.ts";
import { isListed } from "../../agent/scope.ts";
import { type Check, warning } from "../../lib/check.ts";
import { hasCode } from "../../lib/errors.ts";
import { every } from "../../lib/every.ts";
import { idFrom } from "../../lib/ids.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { plain } from "../../lib/when.ts";
import type { Message } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import { markSeen, wasSeen } from "../../store/seen.ts";
import { type AutomationSource, isPaused, sourceOf } from "../automation.ts";
import { checkPlatforms } from "../common.ts";
import type { BuiltinHost } from "../host.ts";
import { listWatches, watchesAt, watchesCommand } from "./command.ts";
import { BACKLOG_MINUTES, isLate, isWithinRate } from "./rate.ts";
import type { Watch } from "./settings.ts";
import { isLooping, skip, tellSkips } from "./skips.ts";

export function watches(host: BuiltinHost): Plugin & AutomationSource {
  /** The watches that may owe a notice, so that the others cost no query. */
  const owing = new Set<string>();
  async function tellOfSkips(): Promise<void> {
    for (const watch of host.settings.watches) {
      if (!host.platforms.includes(watch.place.platform) || !owing.delete(watch.name)) continue;
      let owes = true;
      try {
        owes = await tellSkips(host, watch);
      } finally {
        if (owes) owing.add(watch.name);
      }
    }
  }
  let stopTelling: (() => void) | undefined;
  return {
    name: "watches",
    commands: [watchesCommand(host)],
    async onMessage(place, read) {
      const here = watchesAt(host, place);
      if (!here.length) return;
      const message = await read();
      for (const watch of here.filter((one) => fits(host, one, place, message))) {
        if ((await fire(host, watch, place, message)) === "skipped") owing.add(watch.name);
      }
    },
    start() {
      // The last process may have ended in a storm.
      for (const { name } of host.settings.watches) owing.add(name);
      stopTelling = every(SECOND, host.log, tellOfSkips);
    },
    stop: () => stopTelling?.(),
    automations: () => listWatches(host, host.settings.watches),
    check: async () => [...checkPlatforms("Watch", host.settings.watches, host.platforms), ...checkChannels(host)],
  };
}

const textsOf = ({ text, quotes = [], files }: Message): string[] =>
  [text, ...quotes.map((quote) => quote.text), ...files.map(({ name }) => `File: ${name}`)].filter(Boolean);

function fits(host: BuiltinHost, { from, contains }: Watch, place: Place, message: Message): boolean {
  const { author } = message;
  // Someone who may not mention the bot does not get its tools by way of a watch, unless the watch names them.
  const isHeard = from.length ? isListed(from, author) : author.standing === "bot" || !host.refusalOf(author, place);
  const text = plain(textsOf(message).join("\n"));
  return isHeard && (!contains.length || contains.some((wanted) => text.includes(plain(wanted))));
}

async function fire(host: BuiltinHost, watch: Watch, place: Place, message: Message): Promise<"skipped" | undefined> {
  const { name, prompt, agent } = watch;
  const { author, files, at } = message;
  const id = `${place.platform}:${place.channel}:${message.id}`;
  const mark = `watched:${idFrom(name, id)}`;
  if (await wasSeen(host.db, [mark])) return undefined;

  if (!(await isPaused(host, watch))) {
    if (author.standing === "bot" && !isLate(at) && (await isLooping(host, watch)))
      return skipped("another bot reacts to its answers");
    if (!(await isWithinRate(host.db, watch, mark, at))) return skipped("it is over its rate");
    const perMinute = isLate(at) ? watch.perMinute * BACKLOG_MINUTES : undefined;
    const payload = clip([`From ${author.name} (${author.id}):`, ...textsOf(message)].join("\n"), LIMITS.messageChars);
    try {
      const trigger = { source: sourceOf(watch), id, place, prompt, payload, files, agent, perMinute };
      const thread = await host.startTask({ ...trigger, message: { id: message.id, author: author.id } });
      host.log.info({ watch: name, thread }, "A watch fired");
    } catch (error) {
      if (hasCode(error, "not-yet")) return skipped("too many were caught up at once");
      throw error;
    }
  }
  await markSeen(host.db, [mark], Date.now());
  return undefined;

  async function skipped(why: string): Promise<"skipped"> {
    await skip(host, watch, mark);
    host.log.info({ watch: name, message: id, why }, "A watch skipped a message");
    return "skipped";
  }
}

function checkChannels({ settings: { watches, access } }: BuiltinHost): Check[] {
  const detail = "Its channel is not in `access.channels`, so nobody can reply to its answers or approve its calls.";
  return watches
    .filter(({ place }) => access.channels.length && !access.channels.includes(place.channel))
    .map(({ name, place }) => warning(`Watch ${name}`, detail, `Add ${place.channel} to that list.`));
}
