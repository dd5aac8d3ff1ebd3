import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { describe, expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { PLATFORMS } from "../support/team.ts";
import { atRest, inStore, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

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
    team.model.script = () =>
      says(`Answer ${team.model.requests.length}.`, { delayMs: team.model.requests.length === 1 ? 2000 : 0 });
    const frozen = await team.spawn();
    const thread = team.mention("go");
    await until("the request", () => team.model.requests.length);
    frozen.kill("SIGSTOP");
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
  await sleep(2500);
  frozen.kill("SIGCONT");
  await thread.shows("Answered.");
  await atRest(team);
  expect(thread.messages).toHaveLength(1);
});

test("a thread goes back to the replica that runs its own server, for as long as that lives", async ({ team }) => {
  team.model.script = ({ results }) => uses(["ops__change", { target: `page ${results.length}` }]);
  const agent = { servers: [{ ...team.agent.servers[0], scope: "thread" }] };
  const bots = [await team.spawn(agent), await team.spawn(), await team.spawn()];
  const thread = team.mention("go");
  async function approve(page) {
    await thread.shows(`"target": "page ${page}"`);
    await atRest(team);
    await thread.press("Approve");
  }
  for (let page = 0; page < 8; page++) await approve(page);
  await thread.shows('"target": "page 8"');
  const calls = team.calls("change");
  expect([calls.length, new Set(calls.map(({ pid }) => pid)).size]).toEqual([8, 1]);

  await atRest(team);
  await team.kill(bots.find(({ pid }) => pid === calls[0].parent));
  await until("its socket to close", () => team.chat.connections === 2);
  await approve(8);
  await thread.shows("was restarted");
  await approve(9);
  await until("a call on a new process", () => team.calls("change").length === 9);
});
