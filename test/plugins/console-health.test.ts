// The Overview's health in a real browser, while services fail and recover.
import { expect } from "vitest";
import { startService } from "../support/health.ts";
import { fails } from "../support/model.ts";
import { until } from "../support/until.ts";
import { enter, inBrowserOnBothStores, shown } from "./browser-harness.ts";
import { finished, followRequests } from "./console-harness.ts";
import { write } from "./harness.ts";

const problems = (page) => page.locator(".problems li").allInnerTexts();
const stateOf = (page, name) => page.locator(".health li").filter({ hasText: name }).innerText();

const reloadUntil = (page, text) =>
  until(`the Overview to say ${text}`, () => page.reload().then(async () => (await shown(page)).includes(text)));

inBrowserOnBothStores((test, engine) => {
  test("a server and a model fail and recover while the bot runs, and problems come first on a phone", async ({
    team,
    page,
  }) => {
    const service = await startService();
    write(team.dir, { "handbook/a.md": "# Leave\n\nThirty days." });
    await page.setViewportSize({ width: 390, height: 700 });
    await enter(page, team, { servers: [service.entry], knowledge: [{ name: "handbook", path: "./handbook" }] });
    await finished(team, team.mention("[crm__look {}]"));
    await reloadUntil(page, "1 file, 1 passage, none unreadable. Last indexed just now");
    expect(await shown(page)).toContain("No known problems");
    expect(await stateOf(page, "crm")).toBe("crm 1 tool");

    await service.stop();
    team.model.script = () => fails(401, "Incorrect API key <b>tinplate</b>");
    await team.dm("hello").withButton("Retry");
    await reloadUntil(page, "2 problems");
    expect(await shown(page)).not.toMatch(/No known problems|tinplate/);
    expect((await problems(page)).sort()).toEqual([
      expect.stringMatching(/^Model: main \(scripted\).*Since \d{4}-.* UTC.*401.*Remedy: .*apiKey/s),
      expect.stringMatching(/^Tool server: crm.*Since .*cannot be reached.*Remedy: .*"url"/s),
    ]);
    const [first, figures] = await Promise.all(
      [".problems li", ".stats"].map((one) => page.locator(one).first().boundingBox()),
    );
    expect(first.y + first.height).toBeLessThan(Math.min(700, figures.y));
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

    await service.start();
    followRequests(team);
    await finished(team, team.mention("again"));
    await reloadUntil(page, "No known problems");
    expect(await stateOf(page, "main")).toBe("main (scripted) Answered just now · last failed just now");
  });

  if (engine !== "postgres") return;

  test("a failure that only another replica has is shown, until that replica stops", async ({ team, page }) => {
    await enter(page, team);
    const other = await team.spawn({
      servers: [{ name: "broken", command: process.execPath, args: ["-e", "process.exit(3)"] }],
    });
    await reloadUntil(page, "Tool server: broken");
    other.kill("SIGTERM");
    await other.exited;
    await page.reload();
    expect(await shown(page)).toContain("No known problems");
  });
});
