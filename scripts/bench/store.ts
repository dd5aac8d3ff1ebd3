import { sql } from "kysely";
import { DAY, LIMITS } from "../../src/lib/limits.ts";
import { locationOf, openStore } from "../../src/store/open.ts";
import { uses } from "../../test/support/model.ts";
import { amount, both, interleave, relative } from "./figures.ts";
import { answering, Rig } from "./rig.ts";

/** The stored threads are spread over this long. */
const PAST_MS = 365 * DAY;
const TABLES = ["threads", "history", "tasks", "outbox", "waits", "seen"];

/** A turn on a store with many threads, a tenth of them waiting, beside one on a store with two. */
export const store = (platform, { entry, turns, threads }) =>
  Rig.with(platform, [entry, entry], async (rigs) => {
    for (const rig of rigs) await storeTwoThreads(rig);
    await fill(rigs[0].team.env.DATA_DIR, threads);
    // Together, since the memory of a process also depends on its age.
    await Promise.all(rigs.map((rig) => rig.warm()));
    // The catch-up after a start reads the newest threads, and pauses for rate limits.
    await rigs[0].quiet(2000);

    const plain = await interleave(rigs, turns, (rig) => rig.task());
    const memory = rigs.map((rig) => rig.memory());
    const name = `${amount(threads)} threads stored and a tenth waiting, beside an empty store`;
    return [
      relative(`${name}: a plain turn`, both(plain, "ms"), "ms", 1.2),
      relative(`${name}: memory`, both(memory, "mb"), "MB", 1.2),
    ];
  });

/** One that is answered, and one that waits. It leaves the bot stopped. */
export async function storeTwoThreads(rig) {
  await rig.warm();
  rig.model.script = () => uses(["ask_question", { question: "Which region?", options: ["East", "West"] }]);
  await rig.team.mention("Deploy it.").withButton("East");
  await rig.quiet();
  await rig.kill();
  rig.model.script = answering();
}

/** Multiplies those two threads, so that a tenth of all wait. */
export const fill = (dataDir, threads) =>
  multiply(dataDir, [threads - Math.ceil(threads / 10), Math.ceil(threads / 10)]);

/** Multiplies the threads that the bot has stored, oldest first, to these totals. */
export async function multiply(dataDir, totals) {
  const { db, close } = await openStore(locationOf({ dataDir }));
  const tables = (await db.introspection.getTables()).filter(({ name }) => TABLES.includes(name));
  tables.sort((a, b) => TABLES.indexOf(a.name) - TABLES.indexOf(b.name));
  const originals = await db.selectFrom("threads").selectAll().orderBy("created_at").execute();
  for (const [n, thread] of originals.entries()) {
    const messages = await db.selectFrom("outbox").select("marker").where("thread", "=", thread.id).execute();
    const waits = await db.selectFrom("waits").select("id").where("thread", "=", thread.id).execute();
    const tasks = await db.selectFrom("tasks").select("id").where("thread", "=", thread.id).execute();
    const owned = [...messages.map((row) => row.marker), ...[...waits, ...tasks].map((row) => row.id)];
    const ids = [JSON.parse(thread.place).thread, ...owned];
    for (const table of tables) await copyRows(db, table, thread, ids, totals[n] - 1);
  }
  const { rows } =
    await sql`select (select count(*) from threads) - count(*) as done, count(*) as waiting from waits`.execute(db);
  await close();
  if (`${[rows[0].done, rows[0].waiting]}` !== `${totals}`) throw new Error(`The store holds ${JSON.stringify(rows)}.`);
}

/** Each copy of a thread's rows has a number after every id, and lies further in the past. */
async function copyRows(db, { name: table, columns }, thread, ids, copies) {
  const age = sql`n * ${Math.floor(PAST_MS / copies)}`;
  const renumber = (text, id) => sql`replace(${text}, ${id}, ${id} || printf('%07d', n))`;
  function copyOf({ name, dataType, isAutoIncrementing }) {
    if (isAutoIncrementing) return sql`null`;
    if (/^(created_|active_|started_|ended_)?at$/.test(name)) return sql`${sql.ref(name)} - ${age}`;
    return /text/i.test(dataType) ? ids.reduce(renumber, sql.ref(name)) : sql.ref(name);
  }
  const isOriginal = {
    threads: sql`id = ${thread.id}`,
    seen: sql`id like ${`%${ids[0]}`} and ${age} < ${LIMITS.seenMs}`,
  };
  await sql`
    with recursive copies (n) as (select 1 union all select n + 1 from copies where n < ${copies})
    insert into ${sql.table(table)} (${sql.join(columns.map(({ name }) => sql.ref(name)))})
    select ${sql.join(columns.map(copyOf))} from copies, ${sql.table(table)}
    where ${isOriginal[table] ?? sql`thread = ${thread.id}`}`.execute(db);
}
