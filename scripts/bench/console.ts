// How long each page of the console takes on a large store. Alone: `npx tsx scripts/bench/console.ts [TASKS] [DAYS]`,
// after a build. With TEST_POSTGRES_URL, it measures PostgreSQL too.
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { sql } from "kysely";
import { idleHost } from "../../src/cli/idle-plugins.ts";
import { loadSettings } from "../../src/loader/settings.ts";
import { createLink, OPERATOR, openSession } from "../../src/plugins/console/sign-in.ts";
import { locationOf, openStore } from "../../src/store/open.ts";
import { sumPastDays } from "../../src/store/reports/usage.ts";
import { addActivity, MODELS } from "../../test/support/activity.ts";
import { freshDatabase, POSTGRES_URL } from "../../test/support/postgres.ts";
import { Team } from "../../test/support/team.ts";
import { amount, interleave, table, verdict } from "./figures.ts";

const GOAL_MS = 200;
const [CHANNELS, PEOPLE, TIMES] = [30, 200, 7];

const pagesOf = ({ id, started_at }, channel) => ({
  Overview: "",
  Tasks: "/tasks",
  "Tasks, far back": `/tasks?before=${started_at + 1e8}-0`,
  "Tasks of a channel": `/tasks?channel=slack:${channel}`,
  "Tasks of a person": "/tasks?person=slack:U199",
  "Tasks that failed": "/tasks?outcome=error",
  "Tasks that were retried": "/tasks?outcome=retried",
  "Tasks that were not delivered": "/tasks?outcome=undelivered",
  "Tasks that run": "/tasks?outcome=running",
  "Tasks that wait": "/tasks?outcome=waiting",
  "Tasks of a tool": "/tasks?tool=deploy",
  "Tasks with a thumbs down": "/tasks?feedback=down",
  "Tasks, with a filter that none fits": "/tasks?channel=slack:none",
  "A search": "/tasks?q=charged+twice",
  "A search that finds nothing, each page": "/tasks?q=zeppelin",
  "A task": `/task?id=${id}`,
  Waiting: "/waiting",
  "Waiting, the last page": "/waiting?skip=999999",
  Automation: "/automation",
  Usage: "/usage",
  "Usage by person, 90 days": "/usage?by=person&days=90",
  "Usage as CSV, by person, 90 days": "/usage.csv?by=person&days=90",
  Settings: "/settings",
});

/** A sixteenth of the tasks get a question that nobody has answered, and a sixteenth of those an approval instead. */
async function leaveWaiting(db) {
  const question = JSON.stringify({ kind: "question", options: [], shown: "Which region?" });
  const tool = { id: "ops/deploy", policy: "ask" };
  const approval = JSON.stringify({ kind: "approval", tool, args: {}, lapsesAt: Date.now() + 86_400_000, shown: "" });
  await sql`update tasks set ended_at = null, outcome = case when id like '00%' then 'approval' else 'question' end
    where id like '0%'`.execute(db);
  await sql`insert into waits (id, thread, kind, person, at, data)
    select id, thread, outcome, person, started_at, case outcome when 'approval' then ${approval} else ${question} end
    from tasks where ended_at is null`.execute(db);
  await sql`update threads set status = 'waiting', state = '{"status":"waiting","wait":"' || tasks.id || '","task":{"id":"'
    || tasks.id || '","speakers":[],"starter":{"id":"' || person || '","name":"A","standing":"member","groups":[]}}}'
    from tasks where thread = threads.id and ended_at is null`.execute(db);
}

/** Each task has its answer's row in the outbox. One in 256 was not delivered, and as many were retried. */
async function addTrouble(db) {
  await sql`insert into outbox (marker, thread, state, task, part, at)
    select id, thread, 'sent', id, 'answer', started_at from tasks`.execute(db);
  await sql`update outbox set state = 'undeliverable', lost_at = at, problem = '"Gone."' where task like '10%'`.execute(
    db,
  );
  await sql`update tasks set failed_at = started_at where outcome = 'error' or id like '20%'`.execute(db);
}

/** Each page's median milliseconds, by its name. */
async function measure(databaseUrl, tasks, days) {
  const team = await Team.gather("slack");
  if (databaseUrl) team.env.DATABASE_URL = databaseUrl;
  const { db, close } = await openStore(locationOf({ dataDir: team.env.DATA_DIR, databaseUrl }));
  try {
    const places = team.chat.channels.slice(0, CHANNELS).map((channel) => ({ platform: "slack", channel }));
    const people = Array.from({ length: PEOPLE }, (_, n) => ({ id: `U${n}`, name: `Person ${n}` }));
    const schedules = [
      { name: "digest", cron: "0 9 29 2 *", channel: `slack:${places[0].channel}`, prompt: "Sum up." },
    ];
    await addActivity(db, { tasks, days, places, people });
    await leaveWaiting(db);
    await addTrouble(db);
    // As the bot and autovacuum would have, in a store that grew over months.
    await sumPastDays(db);
    if (databaseUrl) await sql`vacuum analyze`.execute(db);
    const bot = await team.spawn({ model: "main", models: MODELS, limits: { dailyCost: 50 }, schedules });
    const host = idleHost(loadSettings({ cwd: team.dir, env: team.env }), db, "console");
    const link = new URL(await createLink(host, OPERATOR));
    const headers = {
      cookie: `threadling_console=${await openSession(host, link.searchParams.get("token"), randomUUID())}`,
    };
    const oldest = await db.selectFrom("tasks").selectAll().orderBy("started_at").limit(1).executeTakeFirstOrThrow();
    const pages = Object.entries(pagesOf(oldest, places.at(-1).channel));
    const times = await interleave(pages, TIMES, async ([name, path]) => {
      const from = performance.now();
      const response = await fetch(`${bot.url}/console${path}`, { headers });
      await response.text();
      if (!response.ok) throw new Error(`${name} answered ${response.status}.\n${team.output}`);
      return { ms: performance.now() - from };
    });
    return new Map(pages.map(([name], n) => [name, times[n].ms]));
  } finally {
    await close();
    await team.close();
  }
}

/** A Markdown table. */
export async function consolePages({ tasks = 100_000, days = 180 } = {}) {
  const stores = { SQLite: await measure(undefined, tasks, days) };
  if (POSTGRES_URL) {
    const { url, drop } = await freshDatabase();
    stores.PostgreSQL = await measure(url, tasks, days).finally(drop);
  }
  const rows = [...stores.SQLite.keys()].map((name) => {
    const times = Object.values(stores).map((store) => store.get(name));
    return [name, ...times.map((ms) => amount(ms, "ms")), verdict(Math.max(...times) <= GOAL_MS)];
  });
  return table(
    [`Page, with ${amount(tasks)} tasks over ${days} days`, ...Object.keys(stores), `Within ${GOAL_MS} ms`],
    rows,
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [tasks, days] = process.argv.slice(2).map(Number);
  console.log(await consolePages({ tasks, days }));
}
