// Asks Slack which messages were edited or deleted while the bot received no events.

import { hasCode } from "../../lib/errors.ts";
import { DAY } from "../../lib/limits.ts";
import type { Changes, MessageRef } from "../../port/platform.ts";
import { orAbsent } from "../common/failures.ts";
import type { Api } from "./api.ts";
import type { HistoryPage } from "./channel-reader.ts";
import type { Directory } from "./directory.ts";
import { filesOn, isOwn, readMessage, type SlackMessage, timeOf, tsOf } from "./message.ts";

const TS = /^\d+\.\d+$/;
const PAGE = 200;
/** A free plan shows 90 days. */
const SHOWN_MS = 89 * DAY;

export async function readChanges(api: Api, directory: Directory, refs: MessageRef[], since: number): Promise<Changes> {
  const known = refs.filter(({ id, place }) => TS.test(id) && Number(id) >= Number(place.thread ?? 0));
  const threads = new Set(known.flatMap(({ id, place }) => (place.thread === id ? [] : place.thread)));
  const groups = new Map<string, { channel: string; thread?: string; refs: MessageRef[] }>();
  for (const ref of known) {
    const { channel } = ref.place;
    const thread = threads.has(ref.place.thread) ? ref.place.thread : undefined;
    const group = groups.get(`${channel}:${thread}`) ?? { channel, thread, refs: [] };
    group.refs.push(ref);
    groups.set(`${channel}:${thread}`, group);
  }

  const self = await api.self();
  const changes: Changes = { deleted: [], edited: [] };
  for (const { channel, thread, refs } of groups.values()) {
    const ids = refs.map(({ id }) => id);
    const found = await (thread ? readThread(api, channel, thread) : readTop(api, channel, ids)).catch(orAbsent);
    // The bot may no longer read this channel, so nothing is known about its messages.
    if (!found) continue;
    const byId = new Map(found.map((message) => [message.ts, message]));
    const absent = refs.filter(({ id }) => !byId.has(id));
    const hidden = await findHiddenByPlan(api, channel, absent);
    for (const ref of refs.filter((ref) => !hidden.includes(ref))) {
      const message = byId.get(ref.id);
      if (!message || message.subtype === "tombstone") changes.deleted.push(ref);
      else if (!isOwn(message, self) && mayHaveChanged(message, since)) {
        changes.edited.push({ place: ref.place, message: await readMessage(directory, message, self) });
      }
    }
  }
  return changes;
}

/** A free plan hides old messages, and every reply to a hidden message. They are absent, but not deleted. */
async function findHiddenByPlan(api: Api, channel: string, absent: MessageRef[]): Promise<MessageRef[]> {
  const openedAt = ({ id, place }: MessageRef): number => timeOf(place.thread ?? id);
  const old = absent.filter((ref) => Date.now() - openedAt(ref) > SHOWN_MS);
  if (!old.length) return [];
  const latest = tsOf(Math.min(...old.map(openedAt)) + 1);
  const page: HistoryPage = await api.call("conversations.history", { channel, latest, limit: 1 });
  return page.is_limited ? old : [];
}

/** A file's deletion sets no `edited`. */
const mayHaveChanged = (message: SlackMessage, since: number): boolean =>
  timeOf(message.edited?.ts ?? "-1") >= since || filesOn(message).length < (message.files?.length ?? 0);

async function readThread(api: Api, channel: string, ts: string): Promise<SlackMessage[]> {
  const messages: SlackMessage[] = [];
  try {
    for await (const page of api.pages("conversations.replies", { channel, ts })) {
      messages.push(...((page.messages ?? []) as SlackMessage[]));
    }
  } catch (error) {
    if (!hasCode(error, "place-gone") || messages.length) throw error;
    // This rejects if the channel is gone. Otherwise only the thread was deleted.
    await api.call("conversations.history", { channel, limit: 1 });
  }
  return messages;
}

/** Each page starts at the newest message that is still sought, which skips long gaps between the messages. */
async function readTop(api: Api, channel: string, ids: string[]): Promise<SlackMessage[]> {
  const messages: SlackMessage[] = [];
  for (let sought = ids.map(timeOf); sought.length; ) {
    const newest = Math.max(...sought);
    const range = { oldest: tsOf(Math.min(...sought) - 1), latest: tsOf(newest + 1) };
    const page = await api.call("conversations.history", { channel, ...range, limit: PAGE });
    messages.push(...((page.messages ?? []) as SlackMessage[]));
    const reached = page.has_more ? Math.min(newest, timeOf(messages.at(-1)?.ts ?? "0")) : 0;
    sought = sought.filter((time) => time < reached);
  }
  return messages;
}
