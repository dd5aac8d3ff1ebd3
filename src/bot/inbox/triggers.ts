// What plug-ins send: a task that nobody typed, which is stored as ordinary input, or a plain notice.
import type { Person, Place } from "../../agent/scope.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { LIMITS, MB } from "../../lib/limits.ts";
import type { Platform } from "../../port/platform.ts";
import type { Trigger } from "../../port/trigger.ts";
import { nextSeq } from "../../store/history.ts";
import { addInput } from "../../store/inbox.ts";
import { addressOf } from "../../store/place.ts";
import type { Db } from "../../store/schema.ts";
import { countTowards, markSeen } from "../../store/seen.ts";
import { addSources } from "../../store/sources.ts";
import { addParticipant, getThread, threadAt, touchThread } from "../../store/threads.ts";
import { senderOf } from "../budget.ts";
import { type Notice, queuePost } from "../reply/compose.ts";
import { FIRST_REQUEST, type Wake } from "./input.ts";
import { isFull, rankOf } from "./rates.ts";

/** The thread at the place or, at the top of a channel, one that its first message will open. */
async function threadFor(db: Db, place: Place, ...key: string[]): Promise<string> {
  if (!place.thread) return addressOf({ ...place, thread: idFrom(...key) });
  return (await threadAt(db, place))?.id ?? addressOf(place);
}

export async function startTask(db: Db, wake: Wake, trigger: Trigger): Promise<string> {
  const { id: key, threadKey, place, perMinute = Number.POSITIVE_INFINITY, message, ...given } = trigger;
  const { source } = given;
  const at = Date.now();
  const quoted = message && { id: message.id, author: message.author };
  const input = { kind: "trigger", at, quoted, byPerson: message?.byPerson, ...given } as const;
  const id = await threadFor(db, place, source, threadKey ?? "", threadKey ? "" : key);
  // A trigger's source counts as its own channel, so that a busy webhook does not use up the rate limit of people
  // there.
  const sender = { ...senderOf(place, source), channel: source };

  const rank = await db.transaction().execute(async (trx) => {
    if (!(await markSeen(trx, [`trigger:${idFrom(source, key)}`], at, sender))) return undefined;
    const recent = await countTowards(trx, sender, at, { person: perMinute, channel: Number.POSITIVE_INFINITY });
    if (recent.person > perMinute) {
      throw new ThreadlingError("not-yet", `The limit is ${perMinute} deliveries a minute.`, "Send it again later.");
    }
    if (await isFull(trx, id, input)) {
      const message = `Too much is waiting in this thread: the limit is ${LIMITS.waitingMessages} deliveries or ${LIMITS.waitingChars / MB} MB.`;
      throw new ThreadlingError("not-yet", message, "Settle its open approval, then send again.");
    }
    const title = place.thread ? undefined : (place.title ?? source);
    // The thread dates from the trigger's message, since a reply that is older than its thread is not taken for a
    // follow-up.
    const participants = await touchThread(trx, { id, place, createdAt: Math.min(at, message?.at ?? at), title });
    if (message?.byPerson) await addParticipant(trx, id, participants, message.author);
    await addInput(trx, id, input);
    return rankOf(recent);
  });
  if (rank !== undefined) wake(id, { rank });
  return id;
}

export async function notify(
  db: Db,
  wake: Wake,
  platform: Platform,
  { id, place, post, from }: { id: string; place: Place; post: Notice; from?: Person },
): Promise<void> {
  const at = Date.now();
  const thread = await threadFor(db, place, id);
  await db.transaction().execute(async (trx) => {
    if (!(await markSeen(trx, [`notice:${idFrom(id)}`], at))) return;
    const joins = from && platform.earlier && place.thread && place.thread !== place.channel;
    const unreadBefore = joins && !(await getThread(trx, thread)) ? FIRST_REQUEST : undefined;
    const participants = await touchThread(trx, { id: thread, place, createdAt: at, unreadBefore });
    await queuePost(trx, platform, thread, post);
    if (!from) return;
    // Records the writing thread as a source, so that a removal there also reaches this post, even in the outbox.
    const writer = post.asker && (await threadAt(trx, post.asker.place));
    const sources = writer && [{ author: from.id, seen: { thread: writer.id, seq: await nextSeq(trx, writer.id) } }];
    await addSources(trx, { thread }, sources ?? []);
    // The post is added as context, for the model that answers replies to it. It is untrusted, since another task's
    // model wrote it.
    const message = { id: idFrom(id), at, author: from, text: post.text, files: [] };
    if (!unreadBefore)
      await addInput(trx, thread, { kind: "message", message, request: false, admitted: false, sources });
    await addParticipant(trx, thread, participants, from.id);
  });
  wake(thread, { urgent: true });
}
