import { expect } from "vitest";
import { DAY } from "../../src/lib/limits.ts";
import { deliver, home, SECRET } from "../plugins/harness.ts";
import { says } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";

/** Runs the bot as a process whose clock is ahead. The stand-ins keep the true time. */
function aheadBy(team, ms) {
  const shim = `const Real = Date; globalThis.Date = class extends Real {
    constructor(...given) { super(...(given.length ? given : [Real.now() + ${ms}])); }
    static now() { return Real.now() + ${ms}; } };`;
  team.env.NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(shim)}`;
}

const count = (team, table) => inStore(team, async (db) => (await db.selectFrom(table).selectAll().execute()).length);

onBothPlatforms((test) => {
  test("a clock that jumps ahead removes no thread early, and hears replies in the threads that it opens", async ({
    team,
  }) => {
    const webhooks = [{ name: "alerts", secret: SECRET, channel: home(team), prompt: "Triage." }];
    team.model.script = ({ text }) => says(text.includes("by the way") ? "Heard that." : "Done.");
    await team.start({ limits: { retentionDays: 30 }, webhooks });
    await team.mention("hello", { channel: team.chat.channels[1] }).shows("Done.");
    const expired = team.mention("long ago", { channel: team.chat.channels[1] });
    await expired.shows("Done.");
    await atRest(team);
    await team.stop();
    // The removal of a thread that has really expired shows when the cleanup has run.
    const id = `${home(team, 1)}:${expired.spot.thread}`;
    await inStore(team, (db) => db.updateTable("threads").set({ active_at: 1 }).where("id", "=", id).execute());
    const seen = await count(team, "seen");

    aheadBy(team, 400 * DAY);
    await team.spawn();
    await deliver(team, { disk: "full" });
    const thread = await team.threadWith("Done.");
    thread.reply("by the way", { as: team.people.colleague });
    await until("the reply to be stored", () => count(team, "inbox"));
    thread.mention("and now?");
    await thread.shows("Heard that.");
    await until("the cleanup", () => team.output.includes("Old threads were removed"));
    expect([await count(team, "threads"), (await count(team, "seen")) > seen]).toEqual([2, true]);
  });

  test("work that was put off by a clock that ran ahead is taken up once it is right", async ({ team }) => {
    team.model.script = () => says("Answered.", { delayMs: team.model.requests.length === 1 ? 60_000 : 0 });
    await team.start();
    const thread = team.mention("go");
    await until("the request", () => team.model.requests.length);
    await team.stop();
    const due_at = Date.now() + 400 * DAY;
    await inStore(team, (db) => db.updateTable("threads").set({ due_at }).execute());
    await team.start();
    await thread.shows("Answered.");
    expect(team.model.requests).toHaveLength(2);
  });
});
