// Tasks that a new message in a channel starts, such as another bot's alert.
import { checkPlatforms } from "../../lib/automation.ts";
import { type Check, warning } from "../../lib/check.ts";
import { hasCode } from "../../lib/errors.ts";
import { every } from "../../lib/every.ts";
import { idFrom } from "../../lib/ids.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { plain } from "../../lib/when.ts";
import { definePlugin, type Host, isListed, isPaused, type Message, type Place } from "../../port/index.ts";
import { describeWatch, watchesAt, watchesCommand } from "./command.ts";
import { markHandled, markSkipped, wasHandled } from "./marks.ts";
import { admitWithinRate, BACKLOG_MINUTES, isLate } from "./rate.ts";
import { options, sourceOf, type Watch } from "./settings.ts";
import { isLooping, postSkipNotice } from "./skips.ts";

export default definePlugin(options, (host) => {
  /** The names of the watches that may have skips to report. The other watches cost no query. */
  const noticePending = new Set<string>();
  async function postSkipNotices(): Promise<void> {
    for (const watch of host.options) {
      if (!host.platforms.includes(watch.place.platform) || !noticePending.delete(watch.name)) continue;
      let isPending = true;
      try {
        isPending = await postSkipNotice(host, watch);
      } finally {
        if (isPending) noticePending.add(watch.name);
      }
    }
  }
  let stopPolling: (() => void) | undefined;
  return {
    name: "watches",
    commands: [watchesCommand(host)],
    async onMessage(place, read) {
      const here = watchesAt(host, place);
      if (!here.length) return;
      const message = await read();
      for (const watch of here.filter((one) => fits(host, one, place, message))) {
        if ((await fire(host, watch, place, message)) === "skipped") noticePending.add(watch.name);
      }
    },
    start() {
      // The previous process may have stopped before it reported its skips.
      for (const { name } of host.options) noticePending.add(name);
      stopPolling = every(SECOND, host.log, postSkipNotices);
    },
    stop: () => stopPolling?.(),
    automations: () => Promise.all(host.options.map((watch) => describeWatch(host, watch))),
    check: async () => [...checkPlatforms("Watch", host.options, host.platforms), ...checkChannels(host)],
  };
});

const textsOf = ({ text, quotes = [], files }: Message): string[] =>
  [text, ...quotes.map((quote) => quote.text), ...files.map(({ name }) => `File: ${name}`)].filter(Boolean);

function fits(host: Host, { from, contains }: Watch, place: Place, message: Message): boolean {
  const { author } = message;
  // Someone who may not mention the bot does not get its tools by way of a watch, unless the watch names them.
  const isAllowed = from.length ? isListed(from, author) : author.standing === "bot" || !host.refusalOf(author, place);
  const text = plain(textsOf(message).join("\n"));
  return isAllowed && (!contains.length || contains.some((wanted) => text.includes(plain(wanted))));
}

async function fire(host: Host, watch: Watch, place: Place, message: Message): Promise<"skipped" | undefined> {
  const { name, prompt, agent } = watch;
  const { author, files, at } = message;
  const id = `${place.platform}:${place.channel}:${message.id}`;
  const mark = idFrom(name, id);
  if (await wasHandled(host, mark)) return undefined;

  if (!(await isPaused(host, sourceOf(watch)))) {
    if (author.standing === "bot" && !isLate(at) && (await isLooping(host, watch)))
      return skip("another bot reacts to its answers");
    if (!(await admitWithinRate(host, watch, mark, message))) return skip("it is over its rate");
    const perMinute = isLate(at) ? watch.perMinute * BACKLOG_MINUTES : undefined;
    const payload = clip([`From ${author.name} (${author.id}):`, ...textsOf(message)].join("\n"), LIMITS.messageChars);
    try {
      const trigger = { source: sourceOf(watch), id, place, prompt, payload, files, agent, perMinute };
      const thread = await host.startTask({
        ...trigger,
        message: { id: message.id, author: author.id, at, byPerson: author.standing !== "bot" },
      });
      host.log.info({ watch: name, thread }, "A watch fired");
    } catch (error) {
      if (hasCode(error, "not-yet")) return skip("too many were caught up at once");
      throw error;
    }
  }
  await markHandled(host, mark);
  return undefined;

  async function skip(why: string): Promise<"skipped"> {
    await markSkipped(host, mark, name);
    host.log.info({ watch: name, message: id, why }, "A watch skipped a message");
    return "skipped";
  }
}

function checkChannels({ options: watches, access }: Host<Watch[]>): Check[] {
  const detail = "Its channel is not in `access.channels`, so nobody can reply to its answers or approve its calls.";
  return watches
    .filter(({ place }) => access.channels.length && !access.channels.includes(place.channel))
    .map(({ name, place }) => warning(`Watch ${name}`, detail, `Add ${place.channel} to that list.`));
}
