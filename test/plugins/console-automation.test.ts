import { expect } from "vitest";
import { onBothPlatforms } from "../support/team-test.ts";
import { finished, followRequests } from "./console-harness.ts";
import { onSlack, signIn } from "./console-http.ts";
import { home, RARELY, SECRET } from "./harness.ts";

onBothPlatforms((test) => {
  test("a schedule that was made after a private result has its prompt hidden", async ({ team }) => {
    followRequests(team);
    await team.start({ tools: [{ match: "ops/lookup", policy: "allow", private: true }] });
    const thread = team.mention(
      `[ops__lookup {"key":"a"}] [schedule_create {"prompt":"Count tinplate","cron":"${RARELY}"}]`,
    );
    await thread.press("Approve");
    await finished(team, thread);
    const page = await (await signIn(team)).text("/automation");
    expect(page).toContain("Private schedule");
    expect(page).not.toContain("tinplate");
  });
});

onSlack("a schedule's name is cut only after a secret in it is masked", async ({ team }) => {
  followRequests(team);
  await team.start({ webhooks: [{ name: "alerts", secret: SECRET, channel: home(team), prompt: "Look." }] });
  const thread = team.mention(
    `[schedule_create {"prompt":"${"Go on. ".repeat(6)}${SECRET}, ${"and on, ".repeat(9)}","cron":"${RARELY}"}]`,
  );
  await thread.press("Approve");
  await finished(team, thread);
  const page = await (await signIn(team)).text("/automation");
  expect(page).toMatch(/Go on\. \[secret\], and on.*…<\/bdi>/);
  expect(page).not.toContain(SECRET.slice(0, 8));
});

onSlack("the order of schedules does not tell how a private one begins", async ({ team }) => {
  const [, closed] = team.chat.channels;
  team.chat.describe(closed, { members: [team.people.member] });
  followRequests(team);
  await team.start({ schedules: [{ name: "digest", cron: RARELY, channel: home(team), prompt: "Sum up." }] });
  for (const prompt of ["Add up", "Zip up"]) {
    const thread = team.mention(`[schedule_create {"prompt":"${prompt}","cron":"${RARELY}"}]`, {
      channel: closed,
    });
    await thread.press("Approve");
    await finished(team, thread);
  }
  const names = (await (await signIn(team)).text("/automation")).match(/(?<=>)(Private schedule|digest)(?=<)/g);
  expect(names).toEqual(["Private schedule", "Private schedule", "digest"]);
});
