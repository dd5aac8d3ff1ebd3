import { expect } from "vitest";
import { sumPastDays } from "../../src/store/reports/usage.ts";
import { addCharges, moveUsage } from "../../src/store/usage.ts";
import { addActivity } from "../support/activity.ts";
import { inStore } from "../support/team-test.ts";
import { onBothStores } from "./console-http.ts";
import { home } from "./harness.ts";

onBothStores((test) => {
  test("summing past days ahead changes no figure, with two replicas, a wrong clock or an erasure", async ({
    team,
    bot,
  }) => {
    const places = team.chat.channels.slice(0, 2).map((channel) => ({ platform: "slack", channel }));
    const people = ["U1", "U2", "U3"].map((id) => ({ id, name: `Name of ${id}` }));
    const views = ["channel", "person", "agent", "model", "day"].flatMap((by) =>
      [1, 7, 30].map((days) => `/usage.csv?by=${by}&days=${days}`),
    );
    const figures = () => Promise.all(views.map((path) => bot.text(path)));
    await inStore(team, async (db) => {
      await addActivity(db, { tasks: 200, days: 10, places, people });
      await db.updateTable("usage").set({ cost: null, unpriced: 7 }).where("person", "=", "slack:U3").execute();
      expect(await bot.text("/usage.csv?by=person")).toContain('"slack:U2","Name of U2"');
      await sumPastDays(db, Date.now() + 5 * 86_400_000);
      await addCharges(db, { channel: home(team), person: "slack:U1" }, [
        { model: "m", usage: { input: 9, output: 1 } },
      ]);
      await Promise.all([sumPastDays(db), sumPastDays(db)]);
      for (const id of ["U1", "U2"]) await moveUsage(db, `slack:${id}`, "slack:erased");
      const summed = await figures();
      expect(summed.join()).not.toMatch(/U1|U2/);
      expect((await db.deleteFrom("usage_totals").executeTakeFirst()).numDeletedRows).toBeGreaterThan(30);
      expect(summed).toEqual(await figures());
      await sumPastDays(db);
      expect(summed).toEqual(await figures());
    });
  });

  test("a cost that is unknown is never zero, and a formula stays text", async ({ team, bot }) => {
    const charge = (model, cost?) => {
      const charges = [{ model, usage: { input: 900, output: 100, cost } }];
      return inStore(team, (db) => addCharges(db, { channel: home(team), person: "slack:U1" }, charges));
    };
    await charge("=1+1");
    for (const path of ["", "/usage"]) expect(await bot.text(path)).toContain("<strong>unknown</strong>");
    await charge("priced", 0.25);
    for (const path of ["", "/usage"]) expect(await bot.text(path)).toContain("<strong>at least 0.25</strong>");
    expect((await bot.text("/usage.csv?by=model")).split("\n")).toEqual([
      "model,name,tokens,cached_tokens,unpriced_tokens,cost",
      '"priced","priced",1000,0,0,0.25',
      `"'=1+1","'=1+1",1000,0,1000,`,
      "",
    ]);
  });
});
