// Fills format 3's new columns and fields from the JSON of format 2. The shapes here are format 2's, and not today's.
import { type RawBuilder, sql } from "kysely";
import { HistoryUpgrade, type OldEntry } from "../../agent/history-upgrade.ts";
import { batchesOf, readPages } from "../pages.ts";
import type { Db } from "../schema.ts";

type Origin = { id?: string; author: string };
type Message = { id?: string; author?: { id: string }; tagged?: { id: string }[] } & Partial<
  Record<"quotes" | "files", { of?: Origin }[]>
>;
type Entry = Message & { kind: string; request?: boolean; erased?: boolean; by?: string | { id: string } };
type Input = Message & { message?: Message | string; quoted?: Origin; owner?: { id: string }; by?: { id: string } };

/** PostgreSQL takes a parameter in a `values` list for text. */
const integer = (value: unknown): RawBuilder<number> => sql.lit(Number(value ?? 0));
const tuple = (...values: unknown[]): RawBuilder<unknown> => sql`(${sql.join(values.map((value) => value ?? null))})`;

export async function fillColumns(trx: Db): Promise<void> {
  await fillThreads(trx);
  await fillHistory(trx);
  await fillInbox(trx);
  await fillWaits(trx);
}

/** In these columns a quote inside a string is escaped, so each pattern can match only a key. */
async function fillThreads(trx: Db): Promise<void> {
  await sql`update threads set status = case when state like '{"status":"waiting"%' then 'waiting' else 'working' end
    where state not like '{"status":"idle"%'`.execute(trx);
  await sql`update threads set pinned = 1 where session like '%"pin":%'`.execute(trx);
  await sql`update threads set private = 1 where place like '%"private":true%'`.execute(trx);
  await sql`update threads set clearing_status = 1 where reply like '%"statusTries":%'`.execute(trx);
  await sql`update outbox set stoppable = 1 where state = 'pending' and content like '%"stoppable":true%'`.execute(trx);
}

async function fillHistory(trx: Db): Promise<void> {
  type Row = { thread: string; seq: number; data: string };
  let conversation: { thread: string; upgrade: HistoryUpgrade } | undefined;
  for await (const page of readPages<Row>(trx, { table: "history", key: ["thread", "seq"], bulk: "data" })) {
    const [changed, sources]: [RawBuilder<unknown>[], RawBuilder<unknown>[]] = [[], []];
    for (const { thread, seq, data } of page) {
      if (conversation?.thread !== thread) conversation = { thread, upgrade: new HistoryUpgrade() };
      const old: OldEntry = JSON.parse(data);
      const entry = conversation.upgrade.upgrade(old) as Entry;
      const json = entry === old ? data : JSON.stringify(entry);
      const author = (typeof entry.by === "string" ? entry.by : (entry.author ?? entry.by)?.id) || undefined;
      if (json === data && entry.kind !== "message" && !author) continue;
      const flags = [integer(entry.request), integer(entry.erased)];
      changed.push(tuple(thread, integer(seq), json === data ? null : json, entry.id, author, ...flags));
      for (const { id, author } of sourcesIn(entry)) sources.push(tuple(thread, seq, null, id, author));
    }
    await addSources(trx, sources);
    if (!changed.length) continue;
    await sql`update history set data = coalesce(column3, data), message = column4, author = column5,
        request = column6, erased = column7
      from (values ${sql.join(changed)}) as filled where thread = column1 and seq = column2`.execute(trx);
  }
}

async function fillInbox(trx: Db): Promise<void> {
  type Row = { id: number; thread: string; data: string };
  for await (const page of readPages<Row>(trx, { table: "inbox", key: ["id"], bulk: "data" })) {
    const [changed, sources]: [RawBuilder<unknown>[], RawBuilder<unknown>[]] = [[], []];
    for (const { id: row, thread, data } of page) {
      const input: Input = JSON.parse(data);
      const message = typeof input.message === "object" ? input.message : undefined;
      changed.push(tuple(integer(row), message?.id, (message?.author ?? input.owner ?? input.by)?.id));
      for (const { id, author } of input.quoted ? [input.quoted] : sourcesIn(message ?? input)) {
        sources.push(tuple(thread, null, row, id, author));
      }
    }
    await addSources(trx, sources);
    await sql`update inbox set message = column2, author = column3
      from (values ${sql.join(changed)}) as filled where id = column1`.execute(trx);
  }
}

/** The only person whom a card named was the starter of its task. */
async function fillWaits(trx: Db): Promise<void> {
  type Row = { id: string; thread: string; data: string };
  const naming = sql<boolean>`kind in ('approval', 'sign-in')`;
  for await (const page of readPages<Row>(trx, { table: "waits", key: ["id"], bulk: "data" }, naming)) {
    for (const { id, thread, data } of page) {
      const { rows } = await sql<{ state: string }>`select state from threads where id = ${thread}`.execute(trx);
      const starter: { id: string; name: string } | undefined = JSON.parse(rows[0]?.state ?? "{}").task?.starter;
      if (!starter) continue;
      const named = JSON.stringify({ ...JSON.parse(data), named: [{ id: starter.id, name: starter.name }] });
      await sql`update waits set data = ${named} where id = ${id}`.execute(trx);
    }
  }
}

const sourcesIn = ({ quotes = [], files = [], tagged = [] }: Message): Origin[] => [
  ...[...quotes, ...files].flatMap(({ of }) => of ?? []),
  ...tagged.map(({ id }) => ({ author: id })),
];

async function addSources(trx: Db, rows: RawBuilder<unknown>[]): Promise<void> {
  for (const batch of batchesOf(rows)) {
    await sql`insert into sources (thread, seq, input, message, person) values ${sql.join(batch)}`.execute(trx);
  }
}
