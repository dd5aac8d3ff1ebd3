import { describe, expect, test } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { PLATFORMS, Team } from "./team.ts";
import { until } from "./until.ts";

/** A `test` that is handed a `team`. It also fails on any call that a real service would refuse, and on any ping. */
export const teamTest = (platform) =>
  test.extend({
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    team: async ({}, use) => {
      const team = await Team.gather(platform);
      await use(team);
      await team.close();
      expect([...team.chat.refused, ...team.chat.pings, ...team.model.refused]).toEqual([]);
    },
  });

/** Runs a suite once on Slack and once on Discord. */
export const onBothPlatforms = (suite) => describe.each(PLATFORMS)("on %s", (name) => suite(teamTest(name), name));

/** Looks into the bot's store from outside. */
export async function inStore(team, read) {
  const { DATABASE_URL: url, DATA_DIR } = team.env;
  const store = await openStore(url ? { url } : { file: `${DATA_DIR}/threadling.db` });
  return read(store.db).finally(store.close);
}

/** Resolves once no thread has anything left to do, so that a test can check what did not happen. */
export const atRest = (team) =>
  inStore(team, (db) =>
    until("every thread to come to rest", async () => {
      const due = db
        .selectFrom("threads")
        .select("id")
        .where("due_at", "<", Date.now() + 3_600_000);
      return !(await due.executeTakeFirst());
    }),
  );
