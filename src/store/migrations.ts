import { sql } from "kysely";
import { ThreadlingError } from "../lib/errors.ts";
import type { Db } from "./schema.ts";

export type Engine = "sqlite" | "postgres";

/** The statements and row conversions that lead from the previous format. A released migration never changes. */
type Migration = (engine: Engine) => (string | ((trx: Db) => Promise<unknown>))[];

const SERIAL = { sqlite: "integer primary key autoincrement", postgres: "bigserial primary key" };
const BYTES = { sqlite: "blob", postgres: "bytea" };
const BY_CODE_POINT = { sqlite: "collate binary", postgres: 'collate "C"' };
const OF_THREAD = "thread text not null references threads (id) on delete cascade";
const FLAG = "integer not null default 0";

/** Each database keeps its index in step with `passages`, so a copy or an erasure deals only with that table. */
const TEXT_INDEX = {
  sqlite: [
    "create virtual table passage_index using fts5 (words, content = 'passages', content_rowid = 'id', tokenize = 'ascii')",
    // Otherwise deleted words stay in the index until it is next merged.
    "insert into passage_index (passage_index, rank) values ('secure-delete', 1)",
    `create trigger passages_insert after insert on passages begin
       insert into passage_index (rowid, words) values (new.id, new.words); end`,
    `create trigger passages_delete after delete on passages begin
       insert into passage_index (passage_index, rowid, words) values ('delete', old.id, old.words); end`,
  ],
  // Not `to_tsvector`, whose parser would split the words again. Every search reads the whole pending list.
  postgres: [
    `create index passage_index on passages using gin (array_to_tsvector(string_to_array(words, ' ')))
       with (gin_pending_list_limit = 256)`,
  ],
};

export const MIGRATIONS: Migration[] = [
  (engine) => [
    `create table threads (id text primary key, address text, platform text not null, channel text not null,
       place text not null, participants text not null, state text not null, epoch bigint not null default 0,
       touches bigint not null default 0, failures bigint not null default 0, due_at bigint,
       created_at bigint not null, active_at bigint not null)`,
    "create index threads_address on threads (address)",
    "create index threads_due on threads (due_at) where due_at is not null",
    "create index threads_active on threads (active_at)",
    `create table inbox (id ${SERIAL[engine]}, ${OF_THREAD}, kind text not null, data text not null)`,
    "create index inbox_thread on inbox (thread)",
    "create table seen (id text primary key, at bigint not null, person text, channel text)",
    "create index seen_at on seen (at)",
    `create table history (${OF_THREAD}, seq bigint not null, at bigint not null, task text, person text,
       kind text not null, data text not null, primary key (thread, seq))`,
    "create index history_at on history (at, thread, seq)",
    `create table texts (${OF_THREAD}, id text not null, data text not null, primary key (thread, id))`,
    `create table waits (id text primary key, ${OF_THREAD}, kind text not null, person text, at bigint not null,
       data text not null, answer text)`,
    "create index waits_thread on waits (thread)",
    `create table outbox (id ${SERIAL[engine]}, marker text not null unique, ${OF_THREAD}, state text not null,
       content text, message text, attempt text, failures bigint not null default 0, problem text,
       at bigint not null)`,
    "create index outbox_message on outbox (message)",
    "create index outbox_thread on outbox (thread)",
    "create index outbox_state on outbox (state, thread)",
    `create table usage (day text not null, channel text not null, person text not null, tokens bigint not null,
       primary key (day, channel, person))`,
    "create table cursors (key text primary key, value text not null)",
    `create table credentials (owner text not null, key text not null, value text not null, expires_at bigint,
       primary key (owner, key))`,
    "create table schedules (id text primary key, room text not null, owner text, next_at bigint, data text not null)",
    "create index schedules_next on schedules (next_at)",
    "create index schedules_room on schedules (room)",
    `create table playbooks (room text not null, name text not null, version bigint not null, author text not null,
       at bigint not null, data text not null, primary key (room, name, version))`,
    `create table notes (id text primary key, room text not null, author text not null, at bigint not null,
       data text not null)`,
    "create index notes_room on notes (room)",
  ],
  (engine) => [
    // Renamed so that a replica of format 1, if one is left running, can neither claim a thread nor write to one.
    "alter table threads rename column failures to attempts",
    "alter table threads rename column touches to revision",
    "alter table threads add column session text not null default '{}'",
    "alter table threads add column reply text not null default '{}'",
    "alter table threads add column prompt text",
    ...["schedules", "playbooks", "notes"].map((table) => `alter table ${table} rename column room to channel`),
    `create table tasks (id text primary key, ${OF_THREAD}, person text, source text, started_at bigint not null,
       ended_at bigint, outcome text, agent text, tokens bigint not null default 0,
       unpriced bigint not null default 0, cost double precision)`,
    "create index tasks_thread on tasks (thread)",
    "create table old_usage as select * from usage",
    "drop table usage",
    `create table usage (day text not null, channel text not null, person text not null, agent text not null,
       model text not null, tokens bigint not null, cached bigint not null, unpriced bigint not null,
       cost double precision, primary key (day, channel, person, agent, model))`,
    "insert into usage select day, channel, person, '', '', tokens, 0, tokens, null from old_usage",
    "drop table old_usage",
    `create table usage_totals (dimension text not null, day text not null, key text not null, tokens bigint not null,
       cached bigint not null, unpriced bigint not null, cost double precision, primary key (dimension, day, key))`,
    "create table storage (id text primary key, person text, data text not null)",
    `create table blobs (${OF_THREAD}, id text not null, start bigint not null, total bigint not null,
       data ${BYTES[engine]} not null, primary key (thread, id, start))`,
    async (trx) => (await import("./format-2.ts")).convertToFormat2(trx),
    "drop table texts",
    "create index tasks_started on tasks (started_at, id, thread, agent)",
    "create index tasks_outcome on tasks (outcome, started_at)",
    "create index tasks_person on tasks (person, started_at)",
    "create index tasks_source on tasks (source, started_at) where source is not null",
    "create index tasks_open on tasks (started_at) where ended_at is null",
    "create index history_task on history (task, seq)",
    "create index history_feedback on history (thread) where kind = 'feedback'",
  ],
  (engine) => [
    // Renamed so that a replica of format 2, if one is left running, can neither claim a thread nor write to one.
    "alter table threads rename column attempts to stalled_turns",
    "alter table threads rename column revision to outside_writes",
    "alter table threads add column status text not null default 'idle'",
    ...["pinned", "private", "clearing_status"].map((column) => `alter table threads add column ${column} ${FLAG}`),
    ...["request", "erased", "indexed"].map((column) => `alter table history add column ${column} ${FLAG}`),
    `alter table outbox add column stoppable ${FLAG}`,
    ...["from_seq", "to_seq"].map((column) => `alter table outbox add column ${column} bigint`),
    ...["history", "inbox"].flatMap((table) => [
      `alter table ${table} add column message text`,
      `alter table ${table} add column author text`,
    ]),
    `create table collections (collection text not null, key text ${BY_CODE_POINT[engine]} not null,
       version bigint not null, data text not null, owner text, author text, author_name text, channel text,
       sources text, expires_at bigint, due_at bigint, primary key (collection, key))`,
    `create table sources (id ${SERIAL[engine]}, platform text, thread text references threads (id) on delete cascade,
       seq bigint, input bigint references inbox (id) on delete cascade, collection text,
       key text ${BY_CODE_POINT[engine]}, workspace text, path text ${BY_CODE_POINT[engine]}, claim text, message text,
       channel text, in_thread text, person text, private ${FLAG}, seen_thread text, seen_seq bigint, file text,
       foreign key (collection, key) references collections (collection, key) on delete cascade)`,
    async (trx) => (await import("./format-3/columns.ts")).fillColumns(trx),
    "alter table threads add column unheard_since bigint",
    "create index threads_heard on threads (platform) where unheard_since is null",
    "create index threads_unheard on threads (platform, created_at, id) where unheard_since is not null",
    "create index history_marks on history (thread, seq) where kind in ('summary', 'reset')",
    "create index history_unindexed on history (at) where indexed = 0 and (request = 1 or kind in ('reply', 'ended'))",
    "create index history_message on history (message) where message is not null",
    "create index sources_entry on sources (thread, seq)",
    "create index sources_input on sources (input) where input is not null",
    "create index sources_message on sources (message, workspace) where message is not null",
    "create index sources_person on sources (person)",
    "create index sources_row on sources (collection, key) where collection is not null",
    "create index sources_file on sources (workspace, path) where workspace is not null",
    "create index sources_attached on sources (workspace, person) where file is not null",
    "create index sources_claim on sources (claim) where claim is not null",
    "create index sources_seen on sources (seen_thread, seen_seq) where seen_thread is not null",
    `create table remains (id ${SERIAL[engine]}, thread text not null, seq bigint not null, platform text, guild text,
       workspace text, message text, person text, channel text, in_thread text, piece text, seen_thread text,
       seen_seq bigint)`,
    "create index remains_thread on remains (thread)",
    "create index remains_message on remains (message) where message is not null",
    "create index remains_seen on remains (seen_thread, seen_seq) where seen_thread is not null",
    async (trx) => (await import("./format-3/sources.ts")).fillSources(trx),
    // These ids held the id of a person who was refused. They only limit how often that person is told so.
    "delete from seen where id like 'refused:%'",

    "alter table threads add column parent text references threads (id) on delete cascade",
    "create index threads_parent on threads (parent) where parent is not null",
    "alter table tasks add column parent text",
    "create index tasks_parent on tasks (parent) where parent is not null",
    "create index tasks_delegated on tasks (started_at) where parent is not null",
    // Without `person` in this index, SQLite finds a person's tasks in one thread by reading all of that person's
    // tasks.
    "drop index tasks_thread",
    "create index tasks_thread on tasks (thread, person)",
    "create index threads_waiting on threads (platform, channel) where status = 'waiting'",

    "alter table tasks add column failed_at bigint",
    ...["task text", "part text", "lost_at bigint"].map((column) => `alter table outbox add column ${column}`),
    async (trx) => (await import("./format-3/outcomes.ts")).fillOutcomes(trx),
    "create index tasks_failed on tasks (started_at) where failed_at is not null",
    "create index outbox_lost on outbox (task) where lost_at is not null",

    "create index collections_channel on collections (channel, collection, key) where channel is not null",
    "create index collections_owner on collections (owner) where owner is not null",
    "create index collections_expiry on collections (expires_at) where expires_at is not null",
    "create index collections_due on collections (collection, due_at) where due_at is not null",
    `create table passages (id ${SERIAL[engine]}, thread text references threads (id) on delete cascade, seq bigint,
       collection text, key text ${BY_CODE_POINT[engine]}, words text not null,
       foreign key (collection, key) references collections (collection, key) on delete cascade)`,
    "create index passages_entry on passages (thread, seq) where thread is not null",
    "create index passages_row on passages (collection, key) where collection is not null",
    ...TEXT_INDEX[engine],

    async (trx) => (await import("./format-3/notes.ts")).moveNotesAndPlaybooks(trx),
    async (trx) => (await import("./format-3/automation.ts")).moveAutomation(trx),
    async (trx) => (await import("./format-3/console.ts")).moveConsoleSessions(trx),
    async (trx) => (await import("./format-3/storage.ts")).moveStorage(trx),
    ...["notes", "playbooks", "schedules", "storage"].map((table) => `drop table ${table}`),
  ],
];

/** The format that this release writes. */
export const FORMAT = MIGRATIONS.length;

const HAS_FORMAT = {
  sqlite: sql`select 1 from sqlite_master where name = 'format'`,
  postgres: sql`select 1 from pg_tables where schemaname = current_schema() and tablename = 'format'`,
};

/** The store's format version, 0 for an empty one. Refuses a newer one, and writes nothing. */
export async function formatOf(db: Db, engine: Engine, latest = FORMAT): Promise<number> {
  if (!(await HAS_FORMAT[engine].execute(db)).rows.length) return 0;
  const { rows } = await sql<{ version: number }>`select max(version) as version from format`.execute(db);
  const version = rows[0]?.version ?? 0;
  if (version <= latest) return version;
  throw new ThreadlingError(
    "store-newer",
    `The store has format ${version}, from a newer Threadling; this one reads up to format ${latest}.`,
    "Upgrade Threadling, or restore a backup made with this version. The store was left as it is.",
  );
}

export async function migrate(db: Db, engine: Engine, migrations = MIGRATIONS): Promise<void> {
  for (let version = await formatOf(db, engine, migrations.length); version < migrations.length; version++) {
    await db.transaction().execute(async (trx) => {
      // Replicas may start together, and only one may migrate. The lock's number is arbitrary.
      if (engine === "postgres") await sql`select pg_advisory_xact_lock(8790)`.execute(trx);
      if ((await formatOf(trx, engine, migrations.length)) > version) return;
      await sql`create table if not exists format (version integer primary key)`.execute(trx);
      for (const step of migrations[version]?.(engine) ?? []) {
        await (typeof step === "string" ? sql.raw(step).execute(trx) : step(trx));
      }
      await sql`insert into format values (${version + 1})`.execute(trx);
    });
  }
}

/** Whether the PostgreSQL role may create what is still missing: the store's tables, and the queue's schema. */
export async function maySetUp(db: Db): Promise<boolean> {
  const tables = sql`exists (${HAS_FORMAT.postgres}) or has_schema_privilege(current_schema(), 'create')`;
  const queue = sql`exists (select 1 from pg_tables where schemaname = 'bullmq')
    or has_database_privilege(current_database(), 'create')`;
  return (await sql`select 1 where (${tables}) and (${queue})`.execute(db)).rows.length > 0;
}
