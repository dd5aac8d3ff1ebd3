import { setTimeout as sleep } from "node:timers/promises";
import { addressOf, type Message, type Person, type Place, type Post } from "../../bot/chat.ts";
import type { Arrival } from "../../bot/platform.ts";
import { addInput } from "../../store/inbox.ts";
import { isOpeningThread } from "../../store/outbox.ts";
import type { Input } from "../../store/records.ts";
import { markSeen, wasSeen } from "../../store/seen.ts";
import { type NewThread, type StoredThread, setParticipants, threadAt, touchThread } from "../../store/threads.ts";
import { type StoredWait, waitsOf } from "../../store/waits.ts";
import { explain } from "../../util/errors.ts";
import { HOUR, LIMITS, SECOND } from "../../util/limits.ts";
import { clip } from "../../util/text.ts";
import { type Bot, platformOf } from "../bot.ts";
import { refusalOf } from "../rules/access.ts";
import { senderOf } from "../rules/budget.ts";
import { rulesAt } from "../rules/channel.ts";
import { isHalt, wordOf } from "../words.ts";
import { commandsOf, isBusy } from "./commands.ts";
import { judgeLoad } from "./load.ts";
import type { Strays } from "./strays.ts";
import { announce, asNew, queuePosts } from "./submit.ts";

/** Within the three seconds that Slack allows for an acknowledgement. */
const OPENING_MS = 2.5 * SECOND;

/** What a message comes to: input for a run, or an answer that needs none. */
type Effect = { input: Input } | { posts: Post[] };

/** Decides whether a message concerns the bot, and stores it if so. */
export async function receiveMessage(bot: Bot, arrival: Arrival, strays: Strays): Promise<void> {
  const { place } = arrival;
  const ids = arrival.ids.map((id) => `${place.platform}:${id}`);
  const thread = await threadOf(bot, arrival);
  const calls = arrival.mention || place.direct === true;
  if (!thread && !calls) return arrival.opensThread ? undefined : void strays.keep(arrival);
  if (await wasSeen(bot.db, ids)) return;

  const message = await arrival.read();
  const refusal = refusalOf(bot.settings.access, message.author, place);
  const called = calls && message.author.standing !== "bot";
  if (called && refusal) return turnAway(bot, ids, place, message.author, refusal);
  // What came before the bot was called in is read from the thread itself.
  if (!called && (!thread || message.at < thread.createdAt)) return;

  const wait = thread?.state.task?.wait ? (await waitsOf(bot.db, thread.id)).find(({ answer }) => !answer) : undefined;
  const request = !refusal && (called || (thread !== undefined && (await followsUp(bot, thread, message, wait))));
  const effect = request
    ? await effectOf(bot, place, message, wait)
    : { input: { kind: "message", message: shortened(message), request, admitted: !refusal } as const };

  const unreadBefore = arrival.opensThread || place.thread === place.channel ? undefined : message.id;
  const target = thread ? asNew(thread) : { id: addressOf(place), place, at: message.at, state: { unreadBefore } };
  await store(bot, ids, target, message, effect, request);
}

/** A reply to the post that opens a schedule's or webhook's thread can outrun the record of that post. */
async function threadOf({ db }: Bot, { place, opensThread }: Arrival): Promise<StoredThread | undefined> {
  const deadline = Date.now() + OPENING_MS;
  const known = await threadAt(db, place);
  if (known || opensThread) return known;
  while (Date.now() < deadline && (await isOpeningThread(db, place))) await sleep(25);
  return threadAt(db, place);
}

/** Whether a message without a mention addresses the bot. */
async function followsUp(
  bot: Bot,
  thread: StoredThread,
  message: Message,
  wait: StoredWait | undefined,
): Promise<boolean> {
  if (message.tagsOther) return false;
  if (wait?.kind === "question" || (wordOf(message) === "stop" && (await isBusy(bot, thread)))) return true;
  const { followUps } = rulesAt(bot.settings, thread.place);
  return followUps === "everyone" || (followUps === "participants" && thread.participants.includes(message.author.id));
}

async function effectOf(bot: Bot, place: Place, message: Message, wait: StoredWait | undefined): Promise<Effect> {
  const isOption = wait?.kind === "question" && wait.options.some((option) => option.toLowerCase() === wordOf(message));
  const word = isOption ? "" : wordOf(message);
  if (isHalt(word)) return { input: { kind: word, by: message.author, typed: true } };
  const command = commandsOf(bot).find((candidate) => candidate.word === word);
  if (command) return { posts: await command.run(place, message.author) };
  if (message.text.length <= LIMITS.messageChars) {
    return { input: { kind: "message", message: shortened(message), request: true, admitted: true } };
  }
  const limit = LIMITS.messageChars.toLocaleString("en");
  return { posts: [{ text: `That message is over my limit of ${limit} characters. Attach it as a file instead.` }] };
}

const shortened = (message: Message): Message => ({
  ...message,
  text: clip(message.text, LIMITS.messageChars),
  quoted: message.quoted && clip(message.quoted, LIMITS.messageChars),
});

/** The message's ids and its effect go in together, so that a redelivery finds both or neither. */
async function store(
  bot: Bot,
  ids: string[],
  thread: NewThread,
  { author, at }: Message,
  wanted: Effect,
  request: boolean,
): Promise<void> {
  const sender = request ? senderOf(thread.place, author.id) : undefined;
  const stored = await bot.db.transaction().execute(async (trx) => {
    const load = await judgeLoad(trx, bot.settings, thread, at, sender, "input" in wanted ? wanted.input : undefined);
    if (!(await markSeen(trx, ids, at, load.countAs)) || load.verdict === "drop") return undefined;

    const participants = await touchThread(trx, thread);
    if (request && !participants.includes(author.id))
      await setParticipants(trx, thread.id, [...participants, author.id]);
    const effect = load.refusal ? { posts: [{ text: load.refusal }] } : wanted;
    if ("input" in effect) {
      await addInput(trx, thread.id, effect.input);
      return isHalt(effect.input.kind) ? { urgent: true } : { rank: load.rank };
    }
    await queuePosts(bot, trx, thread, effect.posts);
    return { urgent: true };
  });
  if (stored) announce(bot, thread.id, stored);
}

/** Says why in private, at most once an hour. Nothing of the message is kept. */
async function turnAway(bot: Bot, ids: string[], place: Place, person: Person, why: string): Promise<void> {
  const now = Date.now();
  await markSeen(bot.db, ids, now);
  bot.log.info({ thread: addressOf(place), person: person.id, why }, "A request was not admitted");
  if (!(await markSeen(bot.db, [`refused:${place.channel}:${person.id}:${Math.floor(now / HOUR)}`], now))) return;
  platformOf(bot, place.platform)
    .whisper(place, person.id, why)
    .catch((error: unknown) => bot.log.debug({ problem: explain(error) }, "A private note was not delivered"));
}
