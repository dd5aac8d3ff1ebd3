// The bot's own messages without their tool lines and cards, rebuilt from the entries that each reports.
import type { Place } from "../../agent/scope.ts";
import type { Db } from "../schema.ts";
import { proseOf, readEntries } from "./text.ts";

export async function answersIn(db: Db, { platform, channel }: Place, ids: string[]): Promise<Map<string, string>> {
  const answers = new Map<string, string>();
  if (!ids.length) return answers;
  const posts = await db
    .selectFrom("outbox")
    .innerJoin("threads", "threads.id", "outbox.thread")
    .select(["thread", "message", "from_seq", "to_seq"])
    .where("message", "in", ids)
    .where((is) => is.and({ platform, channel }))
    .orderBy("outbox.id")
    .execute();
  const given = new Set<string>();
  for (const { thread, message, from_seq: from, to_seq: to } of posts) {
    if (message === null || from === null || to === null) continue;
    const entries = to ? await readEntries(db, thread, from, to) : [];
    if (to && !entries.some(({ entry }) => entry.kind === "result")) continue;
    // A long answer takes several messages. The first gets the whole text, and the others an empty one.
    const paragraphs: string[] = [];
    for (const entry of given.has(`${thread}:${to}`) ? [] : entries) paragraphs.push(await proseOf(db, entry));
    given.add(`${thread}:${to}`);
    answers.set(message, paragraphs.filter(Boolean).join("\n\n"));
  }
  return answers;
}
