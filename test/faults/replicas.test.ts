import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { describe, expect, onTestFinished } from "vitest";
import { checkStore } from "../../src/cli/doctor/store.ts";
import { says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { PLATFORMS } from "../support/team.ts";
import { atRest, inStore, teamTest } from "../support/team-test.ts";
import { deferred, until } from "../support/until.ts";

/** The simulated fault: a little longer than the pause that the bot takes for a freeze. */
const FREEZE_MS = 2200;

/** A `test` whose `team` keeps its threads on PostgreSQL. */
const replicaTest = (platform) =>
  teamTest(platform).extend({
    database: [
      async ({ team, skip }, use) => {
        needPostgres({ skip });
        const database = await freshDatabase();
        team.env.DATABASE_URL = database.url;
        await use(database);
        await team.killAll();
        await database.drop();
      },
      { auto: true },
    ],
  });

/** The same database, a few milliseconds away. */
async function fartherAway(url) {
  const { hostname, port } = new URL(url);
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: hostname, port: Number(port || 5432), noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("data", (data) => setTimeout(() => to.write(data), 3));
      from.on("close", () => to.destroy()).on("error", () => {});
    }
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  return Object.assign(new URL(url), { host: `127.0.0.1:${relay.address().port}` }).href;
}

/** Wakes a frozen replica, and resolves once it has done all that it was going to. */
async function thaw(bot) {
  bot.kill("SIGCONT");
  bot.kill("SIGTERM");
  expect(await bot.exited).toEqual([0, null]);
}

/** Freezes the bot while it commits a row that meets the condition, so that it wakes with a lease that it has just checked. */
function freezeInCommit(team, bot, table, condition, begin) {
  return inStore(team, async (db) => {
    const run = async (statement) => (await sql.raw(statement).execute(db)).rows;
    await run(
      "create function hold() returns trigger language plpgsql as $$ begin perform pg_advisory_xact_lock(1); return null; end $$",
    );
    await run(`create constraint trigger hold after insert or update on ${table} initially deferred
      for each row when (${condition}) execute function hold()`);
    return db.connection().execute(async (holder) => {
      await sql`select pg_advisory_lock(1)`.execute(holder);
      const thread = begin();
      const waiting = "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
      await until("the commit", async () => (await run(waiting)).length);
      bot.kill("SIGSTOP");
      await sql`select pg_advisory_unlock(1)`.execute(holder);
      return thread;
    });
  });
}

describe.each(PLATFORMS)("on %s", (platform) => {
  const test = replicaTest(platform);

  test("a replica that froze in a model request is taken over, and says nothing when it wakes", async ({ team }) => {
    const firstAnswer = deferred();
    team.model.script = () =>
      team.model.requests.length === 1 ? firstAnswer.promise : says(`Answer ${team.model.requests.length}.`);
    const frozen = await team.spawn();
    const thread = team.mention("go");
    await until("the request", () => team.model.requests.length);
    frozen.kill("SIGSTOP");
    firstAnswer.resolve(says("Answer 1."));
    await team.spawn();
    await thread.shows("Answer 2.");
    await thaw(frozen);
    expect(thread.messages.map(({ text }) => text)).toEqual(["Answer 2."]);
  });

  test("one that froze just before a post does not make it", async ({ team }) => {
    const posts = [];
    team.chat.fault = (_kind, text) => void posts.push(text);
    team.model.script = () => says("Answered.");
    const frozen = await team.spawn();
    const thread = await freezeInCommit(team, frozen, "outbox", "new.attempt is not null", () => team.mention("go"));
    await team.spawn();
    await thread.shows("Answered.");
    await thaw(frozen);
    expect(posts).toHaveLength(1);
  });
});

const test = replicaTest("slack");

test("one that froze just before a write does not make it", async ({ team }) => {
  team.model.script = ({ results }) => (results.length ? says("Handled.") : uses(["ops__change", { target: "prod" }]));
  const frozen = await team.spawn({ tools: [{ match: "*", policy: "allow" }] });
  const thread = await freezeInCommit(team, frozen, "history", "new.kind = 'started'", () => team.mention("go"));
  await team.spawn();
  await thread.shows(/outcome unknown[\s\S]*Handled\./);
  await thaw(frozen);
  expect(team.calls("change")).toEqual([]);
});

test("one that froze and kept its thread goes on", async ({ team }) => {
  team.model.script = () => says("Answered.");
  const frozen = await team.spawn();
  const thread = await freezeInCommit(team, frozen, "outbox", "new.attempt is not null", () => team.mention("go"));
  await sleep(FREEZE_MS);
  frozen.kill("SIGCONT");
  await thread.shows("Answered.");
  await atRest(team);
  expect(thread.messages).toHaveLength(1);
});

test("a thread goes back to the replica that runs its own server, for as long as that lives", async ({
  team,
  database,
}) => {
  team.model.script = ({ results }) => uses(["ops__change", { target: `page ${results.length}` }]);
  const agent = { servers: [{ ...team.agent.servers[0], scope: "thread" }] };
  // It would lose any race for a job to the other two.
  team.env.DATABASE_URL = await fartherAway(database.url);
  const host = await team.spawn(agent);
  const thread = team.mention("go");
  async function approve(page) {
    await thread.shows(`**Target**: \`page ${page}\``);
    await atRest(team);
    await thread.press("Approve");
  }
  await approve(0);
  await thread.shows("**Target**: `page 1`");
  team.env.DATABASE_URL = database.url;
  await team.spawn();
  await team.spawn();
  for (let page = 1; page < 8; page++) await approve(page);
  await thread.shows("**Target**: `page 8`");
  const calls = team.calls("change");
  expect([calls.length, new Set(calls.map(({ pid }) => pid)).size]).toEqual([8, 1]);

  await atRest(team);
  await team.kill(host);
  await until("its socket to close", () => team.chat.connections === 2);
  await approve(8);
  await thread.shows("was restarted");
  await approve(9);
  await until("a call on a new process", () => team.calls("change").length === 9);
});

test("a person's rate holds for requests that reach several replicas at once", async ({ team }) => {
  team.model.script = () => says("Answered.");
  await team.spawn({ limits: { requestsPerMinute: 2 } });
  await team.spawn();
  for (let n = 0; n < 12; n++) team.mention("go");
  await until("the acknowledgements", () => !team.chat.delivery.unacknowledged.size);
  await atRest(team);
  expect(team.model.requests).toHaveLength(2);
});

test("a Stop that waited out a freeze stops nothing", async ({ team }) => {
  team.model.script = () => says("Answered.", { delayMs: 60_000 });
  const frozen = await team.spawn();
  const thread = team.mention("go");
  await until("the request", () => team.model.requests[0]);
  frozen.kill("SIGSTOP");
  const stop = { type: "agent_session_stopped", channel: thread.spot.channel, thread_ts: thread.spot.thread };
  team.chat.delivery.send("events_api", { event: { ...stop, user: team.people.member } });
  await sleep(FREEZE_MS);
  frozen.kill("SIGCONT");
  await team.note(team.people.member, /reached me late/);
  expect(thread.text).not.toContain("Stopped");
});

test("a role that may create no schema is told what to grant", async ({ team, database }) => {
  const role = `${new URL(database.url).pathname.slice(1)}_role`;
  const run = (statement) => inStore({ env: { DATABASE_URL: database.url } }, (db) => sql.raw(statement).execute(db));
  await run(`create role ${role} login password 'x'; grant all on all tables in schema public to ${role}`);
  team.env.DATABASE_URL = Object.assign(new URL(database.url), { username: role, password: "x" }).href;
  const [exit] = await (await team.spawn({}, { ready: false })).exited;
  const checks = await checkStore({ dataDir: team.dir, databaseUrl: team.env.DATABASE_URL });
  await run(`drop owned by ${role}; drop role ${role}`);
  await until("the remedy", () => team.output.includes("GRANT CREATE ON DATABASE"));
  expect([exit, checks.at(-1)]).toMatchObject([
    1,
    { status: "fault", remedy: expect.stringContaining("grant it CREATE") },
  ]);
});
