// What a rehearsal reads from the store: which tasks there are, and each one's entries.
import { type KyselyPlugin, type SqlBool, sql } from "kysely";
import { tailStart } from "../../agent/compaction.ts";
import type { Entry } from "../../agent/history.ts";
import type { Place } from "../../agent/scope.ts";
import type { StoreSettings } from "../../config/deployment.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { FORMAT } from "../../store/migrations.ts";
import { locationOf, openExisting, using } from "../../store/open.ts";
import { type Row, rowsOf } from "../../store/pages.ts";
import { type Db, parse } from "../../store/schema.ts";

export type StoredTask = Row<"tasks">;

export type ListedTask = { id: string; place: Place };

export interface Filter {
  since?: number;
  thread?: string;
  feedback?: "up" | "down";
}

/**
 * Refuses every write. A read-only setting on the connection would not do, since a pooler could pass it on to the bot.
 */
const READ_ONLY: KyselyPlugin = {
  transformQuery({ node }) {
    const reads =
      node.kind === "RawNode" ? /^\s*select\b/.test(node.sqlFragments[0] ?? "") : node.kind === "SelectQueryNode";
    if (!reads) throw new Error("A rehearsal does not write to the store.");
    return node;
  },
  transformResult: async ({ result }) => result,
};

/** A bot may be running on the store. Plug-ins get this handle too, so it refuses to write. */
export const reading = <T>(settings: StoreSettings, work: (db: Db) => Promise<T>): Promise<T> =>
  using(openExisting(locationOf(settings)), ({ db, format }) => {
    if (format === FORMAT) return work(db.withPlugin(READ_ONLY));
    const message = `The store has the older format ${format}, and a rehearsal does not change it.`;
    return Promise.reject(new ThreadlingError("store-older", message, "Start this version of the bot once."));
  });

/**
 * A task that is not running, has a reply of the model, and has no request that is deleted or about to be. Sub-tasks
 * are left out, since each is replayed as a recorded result of its parent.
 */
const CAN_BE_REHEARSED = sql<SqlBool>`outcome is not null and parent is null
  and exists (select 1 from history where task = tasks.id and kind = 'reply')
  and not exists (select 1 from history where task = tasks.id and request = 1 and erased = 1)
  and not exists (select 1 from inbox where thread = tasks.thread and kind = 'delete')`;

/** Oldest first. */
export async function listTasks(db: Db, { since = 0, thread, feedback }: Filter): Promise<ListedTask[]> {
  const place = sql<string>`(select place from threads where id = tasks.thread)`.as("place");
  const tasks = db.selectFrom("tasks").select(["id", place]).where("started_at", ">=", since).where(CAN_BE_REHEARSED);
  const rows = await (thread ? tasks.where("thread", "=", thread) : tasks)
    .orderBy("started_at")
    .orderBy("id")
    .execute();
  const rated = feedback && (await tasksRated(db, feedback));
  return rows.filter(({ id }) => rated?.has(id) ?? true).map(({ id, place }) => ({ id, place: parse(place) }));
}

/** A thumb that was taken back does not count. */
async function tasksRated(db: Db, wanted: "up" | "down"): Promise<Set<string | undefined>> {
  const thumbs = new Map<string, string | undefined>();
  for await (const { thread, data } of rowsOf(db, "history", sql`kind = 'feedback'`)) {
    const { by, vote, removed, message, task } = parse<Entry & { kind: "feedback" }>(data);
    if (vote === wanted) thumbs.set(JSON.stringify([thread, message, by.id]), removed ? undefined : task);
  }
  return new Set(thumbs.values());
}

/** Undefined if the task was erased or has resumed since it was listed. */
export const readTask = (db: Db, id: string): Promise<StoredTask | undefined> =>
  db.selectFrom("tasks").selectAll().where("id", "=", id).where(CAN_BE_REHEARSED).executeTakeFirst();

/** The task's own entries, and all before them since the last reset. */
export async function entriesOf(db: Db, { id, thread }: StoredTask): Promise<{ earlier: Entry[]; own: Entry[] }> {
  const first = sql`(select min(seq) from history where task = ${id})`;
  const where = sql<SqlBool>`thread = ${thread} and seq <= (select max(seq) from history where task = ${id})
    and seq > coalesce((select max(seq) from history where thread = ${thread} and kind = 'reset' and seq < ${first}), -1)`;
  const [earlier, own]: [Entry[], Entry[]] = [[], []];
  for await (const { task, data } of rowsOf(db, "history", where)) {
    if (task === id) own.push(parse(data));
    else if (!own.length) earlier.push(parse(data));
  }
  return { earlier, own };
}

/**
 * The entries as the model saw them: each summary that was not erased replaces all but the newest entries before it.
 */
export function inView(entries: Entry[], contextTokens: number): Entry[] {
  let view: Entry[] = [];
  for (const entry of entries) {
    if (entry.kind !== "summary") view.push(entry);
    else if (!entry.erased) view = [...view.slice(tailStart(view, contextTokens / 4)), entry];
  }
  return view;
}
