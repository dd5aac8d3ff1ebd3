// A thread that has expired has no row to mark after an outage, so one cursor walks through `remains` instead.
import type { MessageRef } from "../port/platform.ts";
import { storedCursors, swapCursor } from "./cursors.ts";
import type { Db } from "./schema.ts";

/**
 * `since` is the start of the outage, and is absent when all is rechecked. `after` is the last thread that was
 * rechecked.
 */
interface Walk {
  since?: number;
  after?: string;
}

export interface UnheardRemains {
  id: string;
  since: number;
  refs: MessageRef[];
  /** Moves the cursor past this thread. It has no effect if another outage has restarted the walk. */
  markHeard(): Promise<unknown>;
}

const keyOf = (platform: string): string => `recheck-remains:${platform}`;

export async function markRemainsUnheard(db: Db, platform: string, since: number): Promise<void> {
  if (!(await db.selectFrom("remains").select("id").limit(1).executeTakeFirst())) return;
  const walk: Walk = JSON.parse((await storedCursors(db).get(keyOf(platform))) ?? "{}");
  await storedCursors(db).set(keyOf(platform), JSON.stringify({ since: Math.min(since, walk.since ?? since) }));
}

/** The messages of the next expired thread whose words are still in a note, a file or another thread. */
export async function nextUnheardRemains(db: Db, platform: string): Promise<UnheardRemains | undefined> {
  const stored = await storedCursors(db).get(keyOf(platform));
  const { since, after = "" }: Walk = JSON.parse(stored ?? "{}");
  if (since === undefined) return undefined;
  const moveTo = (walk: Walk): Promise<boolean> => swapCursor(db, keyOf(platform), stored, JSON.stringify(walk));
  const own = db.selectFrom("remains").where("platform", "=", platform);
  const next = await own.select("thread").where("thread", ">", after).orderBy("thread").limit(1).executeTakeFirst();
  const id = next?.thread;
  if (!id) return moveTo({}).then(() => undefined);
  const messages = own.select(["message", "guild", "channel", "in_thread"]).distinct().where("thread", "=", id);
  const refs = (await messages.execute()).flatMap(({ message, guild, channel, in_thread: thread }) =>
    message && channel && thread
      ? { id: message, place: { platform, guild: guild ?? undefined, channel, thread } }
      : [],
  );
  return { id, since, refs, markHeard: () => moveTo({ since, after: id }) };
}
