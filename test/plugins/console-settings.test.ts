// The console's Settings page, over plain HTTP.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { finished, followRequests } from "./console-harness.ts";
import { onSlack, signIn } from "./console-http.ts";
import { home, SECRET } from "./harness.ts";

onBothPlatforms((test) => {
  test("no value of .env is shown, whatever its name or length, also where a server quotes it", async ({ team }) => {
    const { admin } = team.people;
    writeFileSync(join(team.dir, ".env"), "CRM_PLACE=walnut-grove-77\nCRM_PIN=tulip\nCRM_DESK=juniper-desk");
    const quote = "console.error('refused', process.env.A, process.argv[1]); process.exit(1)";
    const crm = { name: "crm", command: "node", args: ["-e", quote, "${env:CRM_PIN}"], env: { A: "${env:CRM_PLACE}" } };
    await team.start({ access: { admins: [admin] }, servers: [crm] });
    team.chat.slash("console", { channel: team.chat.channels[0] }, admin);
    const visitor = await signIn(team, await team.note(admin, /token=/));
    // The bot is ready before its servers have started.
    await until("the server's failure to show", async () => {
      const pages = await visitor.everything();
      expect(pages).not.toMatch(/walnut|tulip|juniper/);
      return pages.includes("refused [secret] [secret]");
    });
  });
});

onSlack("no page shows a secret, however short it is or wherever it was pasted", async ({ team }) => {
  followRequests(team);
  const [ops] = team.agent.servers;
  const tail = "Ab".repeat(10);
  await team.start({
    servers: [
      { ...ops, args: [...ops.args, "--token", "zq1", "--password=zq2", "-k", `zq6${tail}`], env: { PLAIN: "zq3" } },
    ],
    models: {
      spare: {
        id: "spare",
        endpointUrl: `${team.model.url}/zq7${tail}?key=zq4`,
        body: { keys: ["zq8"] },
        headers: { "x-team": "zq5" },
      },
    },
    webhooks: [{ name: "alerts", secret: SECRET, channel: home(team), prompt: "Look.", threadKey: "alert.id" }],
  });
  await finished(team, team.mention(`is ${SECRET} right? [ops__lookup {"key":"${SECRET}"}]`));
  const browser = await signIn(team);
  const all = await browser.everything();
  expect(all).toContain("is [secret] right?");
  expect(all).toContain("alert.id");
  expect(all).not.toMatch(/zq\d/);
  for (const secret of team.settings.secrets) expect(all).not.toContain(secret);
  expect(await browser.found({ q: SECRET.slice(0, -1) })).toEqual([]);
});

onSlack("Settings shows each plug-in's options, with their secrets masked", async ({ team }) => {
  writeFileSync(join(team.dir, "rota.mjs"), 'export default { name: "rota" };');
  team.env.OTEL_SERVICE_NAME = "zq1";
  const options = { team: "storage", apiKey: "zq2", headers: { "x-team": "zq3" }, feed: "https://me:zq4@rota.test/" };
  await team.start({ plugins: [{ use: "./rota.mjs", options }], console: { showPrivate: true } });
  const page = (await (await signIn(team)).text("/settings")).replaceAll("&quot;", '"');
  for (const shown of ["rota.mjs", '"team": "storage"', '"showPrivate": true', '"OTEL_SERVICE_NAME": "[secret]"']) {
    expect(page).toContain(shown);
  }
  expect(page).not.toMatch(/zq\d/);
});
