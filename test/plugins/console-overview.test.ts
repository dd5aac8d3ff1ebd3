// The console's Overview page, over plain HTTP.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { fails } from "../support/model.ts";
import { finished, followRequests } from "./console-harness.ts";
import { onSlack, signIn } from "./console-http.ts";

onSlack("the overview names a model and a server that fail, with remedies, and sees a recovery", async ({ team }) => {
  team.model.script = () => fails(401, "Incorrect API key");
  await team.start({ servers: [{ name: "broken", command: process.execPath, args: ["-e", "process.exit(3)"] }] });
  await team.mention("hello").withButton("Retry");
  const browser = await signIn(team);
  const page = await browser.text("");
  expect(page).toMatch(/class="bad">scripted <small>Failed just now.*API_KEY/);
  expect(page).toMatch(/class="bad">broken <small>broken is not available.*agent\.json/s);
  expect(await browser.found({ outcome: "error" })).toHaveLength(1);
  expect(await browser.text("/waiting")).toContain("Nothing is waiting");
  followRequests(team);
  await finished(team, team.mention("again"));
  expect(await browser.text("")).toContain('class="good">scripted');
});

onSlack("a problem is put down to the server that has it, whatever its text begins with", async ({ team }) => {
  const [ops] = team.agent.servers;
  const broken = { name: "ops two", command: process.execPath, args: ["-e", "process.exit(3)"] };
  const plugin = 'export default { name: "rota", tools: () => ({ tools: [], problems: ["ops has no rota."] }) };';
  writeFileSync(join(team.dir, "rota.mjs"), plugin);
  followRequests(team);
  await team.start({ servers: [ops, broken], plugins: [{ use: "./rota.mjs" }] });
  await finished(team, team.mention("hello"));
  const page = await (await signIn(team)).text("");
  expect(page).toMatch(/class="good">ops <small>\d+ tools/);
  expect(page).toContain('class="bad">ops two <small>ops two is not available');
  expect(page).toContain('class="warn">Tools <small>ops has no rota.');
});
