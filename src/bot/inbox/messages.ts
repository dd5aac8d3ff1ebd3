// A message arrives. Is it for the bot, and from someone admitted? Then it is stored, and its thread is woken.
// The queue then has a worker claim the thread, in `turn/worker.ts`, which runs `turn/turn.ts`.

import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Person, Place } from "../../agent/scope.ts";
import { languageAt } from "../../config/languages.ts";
import type { Settings } from "../../config/settings.ts";
import { problemOf } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { inOrder } from "../../lib/in-order.ts";
import type { Text } from "../../lib/language.ts";
import { HOUR, LIMITS, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { bare, clip } from "../../lib/text.ts";
import type { Arrival, Inbox, Message, Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import { addInput, isBusy } from "../../store/inbox.ts";
import { isOpeningThread } from "../../store/outbox.ts";
import { addressOf } from "../../store/place.ts";
import type { Db } from "../../store/schema.ts";
import { markSeen, wasSeen } from "../../store/seen.ts";
import type { Input } from "../../store/shapes/input.ts";
import type { QuestionWait } from "../../store/shapes/wait.ts";
import { addParticipant, type NewThread, type StoredThread, threadAt, touchThread } from "../../store/threads.ts";
import { getWait } from "../../store/waits.ts";
import { refusalOf } from "../access.ts";
import { withoutBlocked } from "../blocked.ts";
import { senderOf } from "../budget.ts";
import type { Commands } from "../commands.ts";
import { queuePost } from "../reply/compose.ts";
import { answeredBy, asksIn } from "./answers.ts";
import { EarlyReplies } from "./early-replies.ts";
import { type Wake, wordOf } from "./input.ts";
import { INBOX } from "./phrases.ts";
import { judgeLoad, trimContext } from "./rates.ts";
import { isStop, mayBeStop, onlyTags } from "./words.ts";

/** Within the three seconds that Slack allows for an acknowledgement. */
const OPENING_MS = 2.5 * SECOND;
const TOO_LONG = INBOX.tooLong({ limit: LIMITS.messageChars });

interface Dependencies {
  db: Db;
  settings: Settings;
  platform: Platform;
  commands: Pick<Commands, "has">;
  plugins: readonly Pick<Plugin, "onMessage" | "timezoneOf">[];
  wake: Wake;
  log: Log;
  /** A message could not be stored, and must be read from the platform again. */
  onMissed(): void;
}

export class Messages {
  readonly #deps: Dependencies;
  readonly #inOrder = inOrder();
  readonly #early: EarlyReplies;
  /** Ids of recently stored messages. Slack sends each mention twice, and this saves the second a query. */
  readonly #stored = new LRUCache<string, true>({ max: 2000 });

  constructor(deps: Dependencies) {
    this.#deps = deps;
    this.#early = new EarlyReplies(deps.db, (arrival) => this.receive(arrival));
  }

  receive(arrival: Arrival): Promise<void> {
    return this.inOrder(arrival.place, (receive) => receive(arrival));
  }

  /**
   * Each event waits for the one before it in its thread, so that a slow lookup cannot change their order. `handle` gets
   * a `receive` of its own, since the public one would wait for `handle`.
   */
  inOrder(place: Place, handle: (receive: Inbox["receive"]) => Promise<void>): Promise<void> {
    const stored = this.#inOrder(addressOf(place), () => handle((arrival) => this.#receive(arrival)));
    stored.catch(this.#deps.onMissed);
    return stored;
  }

  async #receive(arrival: Arrival): Promise<void> {
    const { db, settings } = this.#deps;
    const { place } = arrival;
    const tagsBot = arrival.mention || place.direct === true;
    if (!tagsBot && arrival.opensThread) return this.#passToPlugins(arrival);
    const ids = arrival.ids.map((id) => `${place.platform}:${id}`);
    if (ids.some((id) => this.#stored.has(id))) return;
    const thread = arrival.opensThread ? undefined : await this.#findThread(place);
    if (!thread && !tagsBot) return void this.#early.keep(arrival);
    // Only an optimisation: `#store` also detects a repeated message.
    if (thread && (await wasSeen(db, ids))) return;

    const heard = await this.#readUnlessBlocked(arrival);
    if (!heard) return;
    const message = await this.#withTimezone(heard);
    const refusal = refusalOf(settings.access, message.author, place);
    const calledByPerson = tagsBot && message.author.standing !== "bot";
    if (calledByPerson && refusal) return this.#refuse(ids, place, message.author, refusal);
    if (!calledByPerson && arrival.opensThread) return this.#passToPlugins({ ...arrival, read: async () => message });
    // Messages from before the bot was called in are read from the platform. A thread that the bot opened has none.
    const cameBefore = thread?.id === addressOf(place) && message.at < thread.createdAt;
    if (!calledByPerson && (!thread || cameBefore)) return;

    const question = thread && (await this.#loadOpenQuestion(thread));
    const answers =
      thread && (await this.#answeredBy(message, thread, { admitted: !refusal, mention: arrival.mention }));
    const followsUp = !calledByPerson && thread !== undefined && (await this.#followsUp(thread, message, question));
    // A request is for the bot to act on. Any other message in its thread is context.
    const request = !refusal && !answers && (calledByPerson || followsUp);
    const command = request ? await this.#commandIn(message, thread, question) : undefined;
    const input = command ?? { kind: "message", message: shortened(message), request, admitted: !refusal, answers };
    const unreadBefore = arrival.opensThread || place.thread === place.channel ? undefined : message.id;
    const participants = request ? [message.author.id] : [];
    const target = thread ?? { id: addressOf(place), place, createdAt: message.at, unreadBefore, participants };
    await this.#store(ids, target, message, input, request);
    for (const id of ids) this.#stored.set(id, true);
  }

  /** A message at the top of a channel that does not address the bot is for plug-ins alone. */
  async #passToPlugins(arrival: Arrival): Promise<void> {
    const { settings, plugins } = this.#deps;
    let read = (): Promise<Message> => arrival.read();
    // Reading a message may cost a lookup, so it stays lazy unless its author must be checked against `access.blocked`.
    if (settings.access.blocked.length) {
      const message = await this.#readUnlessBlocked(arrival);
      if (!message) return;
      read = async () => message;
    }
    for (const plugin of plugins) await plugin.onMessage?.(arrival.place, read);
  }

  async #readUnlessBlocked(arrival: Arrival): Promise<Message | undefined> {
    const { settings, platform } = this.#deps;
    return withoutBlocked(settings.access, platform, arrival.place, await arrival.read());
  }

  /** If the platform gives no time zone, a plug-in may have stored the author's. */
  async #withTimezone(message: Message): Promise<Message> {
    const { plugins, platform } = this.#deps;
    const { author } = message;
    let { timezone } = author;
    for (const plugin of plugins) timezone ??= await plugin.timezoneOf?.(author, platform.name);
    return { ...message, author: { ...author, timezone } };
  }

  /** Stores the message's ids and its input in one transaction, so that a redelivery finds both or neither. */
  async #store(ids: string[], thread: NewThread, message: Message, input: Input, request: boolean): Promise<void> {
    const { db, settings, platform, wake } = this.#deps;
    const { author, at, text } = message;
    const sender = request ? senderOf(thread.place, author.id) : undefined;
    const priority = await db.transaction().execute(async (trx) => {
      const load = await judgeLoad(trx, settings, thread, input, at, sender);
      if (!(await markSeen(trx, ids, at, load.countAs)) || load.verdict === "drop") return undefined;
      const participants = await touchThread(trx, thread);
      if (request) await addParticipant(trx, thread.id, participants, author.id);
      const why = load.refusal ?? (request && text.length > LIMITS.messageChars ? TOO_LONG : undefined);
      const refusal = languageAt(settings, thread.place).say(why);
      await (refusal ? queuePost(trx, platform, thread.id, { text: refusal }) : addInput(trx, thread.id, input));
      if (!request) await trimContext(trx, thread.id, input);
      return refusal || input.kind !== "message" ? { urgent: true } : { rank: load.rank };
    });
    if (priority) wake(thread.id, priority);
  }

  /** When the bot opens a thread itself, a reply can arrive before the id of its opening post is stored. */
  async #findThread(place: Place): Promise<StoredThread | undefined> {
    const { db } = this.#deps;
    const deadline = Date.now() + OPENING_MS;
    const known = await threadAt(db, place);
    if (known) return known;
    while (Date.now() < deadline && (await isOpeningThread(db, place))) await sleep(25);
    return threadAt(db, place);
  }

  async #loadOpenQuestion({ state }: StoredThread): Promise<QuestionWait | undefined> {
    const wait = state.status === "waiting" ? await getWait(this.#deps.db, state.wait) : undefined;
    return wait?.kind === "question" && !wait.answer ? wait : undefined;
  }

  async #answeredBy(
    message: Message,
    thread: StoredThread,
    how: { admitted: boolean; mention?: boolean },
  ): Promise<string[] | undefined> {
    if (!asksIn(thread).length) return undefined;
    const isCommand = (await this.#commandIn(message, thread)) !== undefined;
    return answeredBy(this.#deps.db, message, thread, { ...how, isCommand });
  }

  /** Whether a message without a mention addresses the bot. */
  async #followsUp(thread: StoredThread, message: Message, question: QuestionWait | undefined): Promise<boolean> {
    const { db, settings } = this.#deps;
    if (message.tagsOther) return question !== undefined && onlyTags(message);
    // While people are being asked, those who were not may talk among themselves.
    if (asksIn(thread).length) return isStop(wordOf(message));
    if (question || (mayBeStop(wordOf(message), languageAt(settings, thread.place)) && (await isBusy(db, thread))))
      return true;
    const followUps = settings.channels[thread.place.channel]?.followUps ?? settings.followUps;
    return (
      followUps === "everyone" || (followUps === "participants" && thread.participants.includes(message.author.id))
    );
  }

  /** A word that is also an option of the open question answers that question. */
  async #commandIn(message: Message, thread?: StoredThread, question?: QuestionWait): Promise<Input | undefined> {
    const [word, by] = [wordOf(message), message.author];
    if (question?.options.some((option) => bare(option) === word)) return undefined;
    // An ambiguous stop word, such as "halt", counts only while a task is under way and has no open question.
    const stops =
      isStop(word) ||
      (!question &&
        thread &&
        mayBeStop(word, languageAt(this.#deps.settings, thread.place)) &&
        (await isBusy(this.#deps.db, thread)));
    if (stops || word === "reset") return { kind: stops ? "stop" : "reset", by, typed: true };
    return this.#deps.commands.has(word) ? { kind: "command", word, by } : undefined;
  }

  /** Tells the person privately why they were refused, at most once an hour. Nothing of the message is kept. */
  async #refuse(ids: string[], place: Place, person: Person, why: Text): Promise<void> {
    const { db, settings, log, platform } = this.#deps;
    const now = Date.now();
    if (!(await markSeen(db, ids, now))) return;
    log.info({ thread: addressOf(place), person: person.id, why: String(why) }, "A request was not admitted");
    if (!(await markSeen(db, [`refused:${idFrom(place.channel, person.id, Math.floor(now / HOUR))}`], now))) return;
    platform
      .sendPrivate?.(place, person.id, languageAt(settings, place).say(why))
      .catch((error: unknown) => log.debug(problemOf(error), "A private note was not delivered"));
  }
}

/** Clips the text to the limit of one message. All quotes together get that limit once more. */
export function shortened(message: Message): Message {
  let left: number = LIMITS.messageChars;
  const quotes = message.quotes?.flatMap((quote) => {
    const kept = left > 0 ? { ...quote, text: clip(quote.text, left) } : [];
    left -= quote.text.length;
    return kept;
  });
  return { ...message, text: clip(message.text, LIMITS.messageChars), quotes };
}
