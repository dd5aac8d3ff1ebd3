// Shared by the tests of stores that earlier releases wrote.
import { readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { pastOf } from "../../src/bot/host/past.ts";
import { locationOf, openAsItIs, openStore, using } from "../../src/store/open.ts";
import { keysIn } from "../../src/store/pages.ts";
import { emptyFolder, threadling } from "../cli/harness.ts";
import { says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { teamTest } from "../support/team-test.ts";

export const ODD = "a\0b \ud83d c";

export const fixture = (path) => readFileSync(new URL(`../fixtures/${path}`, import.meta.url));

export const jsonLines = (text) =>
  String(text)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** In a fixture, each thread's first request has the thread's name in brackets. */
export const nameIn = (text) => /\[([a-z-]+)\]/.exec(text)?.[1];
export const requestsOf = (team, name) =>
  team.model.requests.filter(({ body }) => nameIn(body.messages[1].content) === name);
export const lastRead = (team, name) => requestsOf(team, name).at(-1).body.messages.at(-1).content;

/** Gives the team a new store with nothing in it. */
export async function emptyStore(team, engine) {
  team.env.DATA_DIR = emptyFolder();
  if (engine === "postgres") {
    const { url, drop } = await freshDatabase();
    onTestFinished(drop);
    team.env.DATABASE_URL = url;
  }
  return locationOf({ dataDir: team.env.DATA_DIR, databaseUrl: team.env.DATABASE_URL });
}

/** A `test` whose `team` has a store at `location`, which `load` has filled. */
export const storeTest = (engine, load) =>
  teamTest("slack").extend({
    location: [
      async ({ team, skip }, use) => {
        if (engine === "postgres") needPostgres({ skip });
        const location = await emptyStore(team, engine);
        await load(location);
        await use(location);
        await team.stop();
      },
      { auto: true },
    ],
  });

export const run = async (team, ...args) => threadling(args, { cwd: team.dir, env: await team.configure() });

/**
 * Scripts the model to say "Carried on.". The returned function sends a follow-up in a thread, has the model first make
 * the call if one is given, and resolves with the last message that the model read.
 */
export function followUps(team, threads) {
  const calls = new Map();
  team.model.script = ({ body }) => calls.get(nameIn(body.messages[1].content))?.shift() ?? says("Carried on.");
  return async (name, ...call) => {
    if (call.length) calls.set(name, [uses(call)]);
    threads[name].reply("One more thing.");
    await threads[name].shows("Carried on.");
    return lastRead(team, name);
  };
}

/** Upgrades the store, and gives every hit in its Slack channels. */
export const searchAll = (location) =>
  using(openStore(location), async ({ db }) => {
    const places = (await db.selectFrom("threads").select("place").execute()).map(({ place }) => JSON.parse(place));
    const here = { platform: "slack", channel: "C0", thread: "0" };
    return (await pastOf(db, []).search({ here, places, words: [], limit: 1000 })).hits;
  });

export const formatAt = (location) => using(openAsItIs(location), async ({ format }) => format);

export const contentsOf = (location) =>
  using(openAsItIs(location), async ({ db, format }) => {
    const read = async ([table, key]) => {
      const rows = await db.selectFrom(table).selectAll().execute();
      // The engines sort text differently.
      return [table, Object.fromEntries(rows.map((row) => [key.map((column) => row[column]).join(), row]))];
    };
    return { format, ...Object.fromEntries(await Promise.all(keysIn(format).map(read))) };
  });

/** A restore holds the work that was under way, which adds to the history and changes the rows of that work. */
export async function expectRestored(restored, upgraded) {
  const lasting = ({ threads, history, inbox, waits, outbox, tasks, cursors, ...others }) => ({
    ...others,
    threads: Object.values(threads)
      .map(({ id, address }) => [id, address])
      .sort(),
    work: Object.values(inbox)
      .filter(({ kind }) => kind !== "command")
      .map(({ data }) => data)
      .sort(),
  });
  const [after, before] = [await contentsOf(restored), await contentsOf(upgraded)];
  expect(lasting(after)).toEqual(lasting(before));
  expect(after.history).toMatchObject(before.history);
  expect(Object.keys(after.tasks)).toEqual(expect.arrayContaining(Object.keys(before.tasks)));
}
