import { type Insertable, sql } from "kysely";
import type { Person } from "../agent/scope.ts";
import type { Source } from "../agent/sources.ts";
import { hasStoppable } from "./outbox.ts";
import { prepared } from "./prepared.ts";
import { type Db, parse, type Tables } from "./schema.ts";
import type { Input } from "./shapes/input.ts";
import { addSources, fromOrigin, sourcesIn } from "./sources.ts";
import { type Lease, LeaseLost, type StoredThread } from "./threads.ts";

export type Unread = Input & { id: number };

/** A full inbox in one query would hold up the process. */
const PAGE = 16;

const kindOf = (input: Input): string => (input.kind === "message" && !input.request ? "context" : input.kind);

export const authorOf = (input: Input): Person | undefined =>
  input.kind === "message" ? input.message.author : input.kind === "trigger" ? input.owner : input.by;

const columnsOf = (input: Input): Omit<Insertable<Tables["inbox"]>, "thread"> => ({
  kind: kindOf(input),
  data: JSON.stringify(input),
  message: input.kind === "message" ? (input.message.id ?? null) : null,
  author: authorOf(input)?.id ?? null,
});

function sourcesOf(input: Input): Source[] {
  if (input.kind === "message") return [...sourcesIn(input.message, input.message.files), ...(input.sources ?? [])];
  if (input.kind === "resume") return input.result.sources ?? [];
  if (input.kind === "edit") return sourcesIn(input, input.files);
  if (input.kind !== "trigger") return [];
  return [...(input.quoted ? [fromOrigin(input.quoted)] : []), ...(input.sources ?? [])];
}

const insert = prepared((db, row: Insertable<Tables["inbox"]>) => db.insertInto("inbox").values(row).returning("id"));

export async function addInput(db: Db, thread: string, input: Input): Promise<void> {
  const [row] = (await db.executeQuery(insert(db, { thread, ...columnsOf(input) }))).rows;
  await addSources(db, { thread, input: row?.id }, sourcesOf(input));
}

export async function replaceInput(db: Db, { id, ...input }: Unread): Promise<void> {
  const update = db.updateTable("inbox").set(columnsOf(input)).where("id", "=", id);
  const row = await update.returning("thread").executeTakeFirst();
  await db.deleteFrom("sources").where("input", "=", id).execute();
  if (row) await addSources(db, { thread: row.thread, input: id }, sourcesOf(input));
}

const pageAfter = prepared((db, { thread, id }: { thread: string; id: number }) =>
  db
    .selectFrom("inbox")
    .select(["id", "data"])
    .where("thread", "=", thread)
    .where("id", ">", id)
    .orderBy("id")
    .limit(PAGE),
);

export async function unreadInputs(db: Db, thread: string): Promise<Unread[]> {
  const inputs: Unread[] = [];
  while (true) {
    const { rows } = await db.executeQuery(pageAfter(db, { thread, id: inputs.at(-1)?.id ?? 0 }));
    inputs.push(...rows.map(({ id, data }) => ({ ...parse<Input>(data), id })));
    if (rows.length < PAGE) return inputs;
  }
}

export async function unreadKinds(db: Db, thread: string): Promise<string[]> {
  const rows = await db.selectFrom("inbox").select("kind").where("thread", "=", thread).execute();
  return rows.map((row) => row.kind);
}

const kindsWhileLeased = prepared((db, { id, epoch }: Lease) =>
  db
    .selectFrom("threads")
    .leftJoin("inbox", "inbox.thread", "threads.id")
    .select(["outside_writes as outsideWrites", "unheard_since as unheardSince", "kind"])
    .where("threads.id", "=", id)
    .where("epoch", "=", epoch),
);

/**
 * What a running turn polls for each second, in one query. Rejects with `LeaseLost` if the turn has lost its thread.
 */
export async function peek(
  db: Db,
  { id, epoch }: Lease,
): Promise<Pick<StoredThread, "outsideWrites" | "unheardSince"> & { kinds: string[] }> {
  const { rows } = await db.executeQuery(kindsWhileLeased(db, { id, epoch }));
  if (!rows[0]) throw new LeaseLost();
  const { outsideWrites, unheardSince } = rows[0];
  return { outsideWrites, unheardSince: unheardSince ?? undefined, kinds: rows.flatMap(({ kind }) => kind ?? []) };
}

/** Whether a thread has a task, a request that waits for a free slot, or an answer that is still being posted. */
export const isBusy = async (db: Db, { id, state }: StoredThread): Promise<boolean> =>
  state.status !== "idle" || (await unreadKinds(db, id)).includes("message") || hasStoppable(db, id);

/** How many inputs of the same kind wait, and their size. */
export function backlogIn(db: Db, thread: string, input: Input): Promise<{ count: number; chars: number }> {
  return db
    .selectFrom("inbox")
    .select([db.fn.countAll<number>().as("count"), sql<number>`coalesce(sum(octet_length(data)), 0)`.as("chars")])
    .where("thread", "=", thread)
    .where("kind", "=", kindOf(input))
    .executeTakeFirstOrThrow();
}

export async function removeOldestContext(db: Db, thread: string): Promise<void> {
  const oldest = db.selectFrom("inbox").select("id").where("thread", "=", thread).where("kind", "=", "context");
  await db.deleteFrom("inbox").where("id", "=", oldest.orderBy("id").limit(1)).execute();
}

export async function clearInbox(db: Db, thread: string): Promise<void> {
  await db.deleteFrom("inbox").where("thread", "=", thread).execute();
}

const remove = prepared((db, id: number) => db.deleteFrom("inbox").where("id", "=", id));

export async function removeInput(db: Db, id: number): Promise<void> {
  await db.executeQuery(remove(db, id));
}
