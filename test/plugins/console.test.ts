import { expect, vi } from "vitest";
import { searchTasks } from "../../src/store/reports/search.ts";
import { addActivity } from "../support/activity.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { finished, followRequests } from "./console-harness.ts";
import { onSlack, signIn } from "./console-http.ts";
import { RARELY } from "./harness.ts";

onBothPlatforms((test) => {
  test("DMs and private channels are hidden, from search too, until showPrivate is set", async ({ team }) => {
    const [open, closed] = team.chat.channels;
    team.chat.describe(closed, { name: "tinplate-room", members: [team.people.member] });
    followRequests(team);
    await team.start();
    const asking = (word) => `about ${word} [ops__lookup {"key":"${word}-key"}]`;
    await finished(team, team.mention(asking("walnut"), { channel: open }));
    await finished(team, team.mention(asking("tinplate"), { channel: closed }));
    await finished(team, team.dm(asking("tinplate")));
    await team
      .mention('[ask_question {"question":"Which tinplate?","options":["A","B"]}]', { channel: closed })
      .withButton("A");
    const schedule = team.mention(`[schedule_create {"prompt":"Count tinplate","cron":"${RARELY}"}]`, {
      channel: closed,
    });
    await schedule.press("Approve");
    await finished(team, schedule);

    const browser = await signIn(team);
    const hidden = await browser.everything();
    expect(hidden).toContain("value of walnut-key");
    expect(hidden).toContain("Private schedule");
    expect(hidden).not.toContain("tinplate");
    expect(await browser.found()).toHaveLength(5);
    expect(await browser.found({ q: "tinplate" })).toEqual([]);

    await team.reload({ console: { showPrivate: true } });
    expect(await browser.found({ q: "tinplate" })).toHaveLength(4);
    expect(await browser.text("/waiting")).toContain("Which tinplate?");
    expect(await browser.text("/automation")).toContain("Count tinplate");
  });

  test("a public thread that holds a private result shows only what was posted, in later tasks too", async ({
    team,
  }) => {
    team.model.script = ({ body }) => {
      const step = body.messages.filter(({ role }) => role === "assistant").length;
      const steps = [
        uses(["ops__lookup", { key: "tinplate" }]),
        says("Found it."),
        uses(["files__write_file", { path: "a.txt", content: "tinplate" }]),
      ];
      return steps[step] ?? says("Saved it.");
    };
    const tools = [{ match: "ops/lookup", policy: "allow", private: true }];
    await team.start({ tools, servers: [...team.agent.servers, { builtin: "files" }] });
    const thread = team.mention("find the walnut");
    await thread.shows("Found it.");
    await atRest(team);
    thread.mention("save that");
    await thread.shows("Saved it.");
    await atRest(team);

    const browser = await signIn(team);
    const shown = await browser.everything();
    for (const posted of ["find the walnut", "Found it.", "Saved it.", "ops/lookup"]) expect(shown).toContain(posted);
    expect(shown).not.toContain("tinplate");
    expect(await browser.found({ q: "tinplate" })).toEqual([]);
    expect(await browser.found({ q: "walnut found" })).toHaveLength(1);

    const count = thread.messages.length;
    thread.mention("reset");
    await until("the reset", () => thread.messages.length > count);
    await atRest(team);
    expect(await browser.everything()).not.toContain("tinplate");

    await team.reload({ tools, console: { showPrivate: true } });
    expect(await browser.found({ q: "tinplate" })).toHaveLength(2);
    expect(await browser.everything()).toContain("value of tinplate");
  });
});

onSlack("a search does not read hidden tasks, so its time tells nothing of them", async ({ team }) => {
  await team.start();
  const places = [{ platform: "slack", channel: team.chat.channels[0] }];
  await inStore(team, async (db) => {
    await addActivity(db, { tasks: 100, days: 1, places, people: [{ id: "U1", name: "U1" }] });
    for (const hidden of [true, false]) {
      const parse = vi.fn(JSON.parse);
      await searchTasks({ db, parse }, { words: "e", mayRead: async () => !hidden }, 50);
      expect(parse.mock.calls.length === 0).toBe(hidden);
    }
  });
});
