import { expect, onTestFinished } from "vitest";
import { says } from "../support/model.ts";
import { startOAuthServer } from "../support/oauth-server.ts";
import { teamTest } from "../support/team-test.ts";

const test = teamTest("slack");

test("a reload that adds the first server with a sign-in adds the command", async ({ team }) => {
  const server = await startOAuthServer();
  onTestFinished(server.close);
  team.env.SECRET_KEY = "a-long-enough-key-for-the-tests";
  await team.start();
  team.model.script = () => says("That is no command.");
  await team.mention("connections").shows("That is no command.");
  const servers = [{ name: "tracker", type: "http", url: server.url, oauth: "user" }];
  expect(await team.reload({ servers })).toEqual([]);
  await team.mention("connections").shows(/tracker.*your own account.*not connected/);
});
