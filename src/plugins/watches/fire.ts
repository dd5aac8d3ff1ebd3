// Whether a message fits a watch, and the task that it then starts.
import { hasCode } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { pack } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { plain } from "../../lib/when.ts";
import { authorizeRun, type Host, isListed, type Message, type Place } from "../../port/index.ts";
import { titleOf } from "./describe.ts";
import { markHandled, markSkipped, wasHandled } from "./marks.ts";
import { WATCHES } from "./phrases.ts";
import { admitWithinRate, BACKLOG_MINUTES, isLate } from "./rate.ts";
import { sourceOf, type Watch } from "./settings.ts";
import { isLooping } from "./skips.ts";
import { isWatchPaused, saveWatch } from "./store.ts";

const textsOf = ({ text, quotes = [], files }: Message): string[] =>
  [text, ...quotes.map((quote) => quote.text), ...files.map(({ name }) => `File: ${name}`)].filter(Boolean);

export function fits(host: Host, { from, contains, owner, since = 0 }: Watch, place: Place, message: Message): boolean {
  const { author } = message;
  // A watch ignores people who may not use the bot, unless `from` in agent.json names them.
  const isAdmitted = author.standing === "bot" || !host.refusalOf(author, place);
  const isAllowed = from.length ? isListed(from, author) && (isAdmitted || owner === null) : isAdmitted;
  if (!isAllowed || message.at < since) return false;
  const text = plain(textsOf(message).join("\n"));
  return !contains.length || contains.some((wanted) => text.includes(plain(wanted)));
}

export async function fire(host: Host, watch: Watch, place: Place, message: Message): Promise<"skipped" | undefined> {
  const { name, prompt, sources, agent } = watch;
  const { author, files, at } = message;
  const id = `${place.platform}:${place.channel}:${message.id}`;
  const mark = idFrom(name, id);
  if (await wasHandled(host, mark)) return undefined;

  const isActive = !(await isWatchPaused(host, watch));
  const { owner, obstacle } = isActive ? await authorizeRun(host, watch) : {};
  if (obstacle) {
    const notice = WATCHES.havePaused({ title: titleOf(watch), why: obstacle });
    await host.notify(`paused:${name}:${watch.version}`, watch.place, notice);
    await saveWatch(host, { ...watch, paused: pack(obstacle) });
  } else if (isActive) {
    if (author.standing === "bot" && !isLate(at) && (await isLooping(host, watch)))
      return skip("another bot reacts to its answers");
    if (!(await admitWithinRate(host, watch, mark, message))) return skip("it is over its rate");
    const perMinute = isLate(at) ? watch.perMinute * BACKLOG_MINUTES : undefined;
    const payload = clip([`From ${author.name} (${author.id}):`, ...textsOf(message)].join("\n"), LIMITS.messageChars);
    try {
      const trigger = { source: sourceOf(watch), id, place, prompt, sources, owner, payload, files, agent, perMinute };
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
