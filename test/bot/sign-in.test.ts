import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { threadling } from "../cli/data/harness.ts";
import { freePort, listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { signInAs, startOAuthServer } from "../support/oauth-server.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";

const whoami = ({ body }) => {
  const { role, content } = body.messages.at(-1);
  return role === "tool" ? says(`Result: ${content}.`) : uses(["tracker__whoami", {}]);
};

async function withTracker(team, oauth, agent = {}, provider = {}) {
  const server = await startOAuthServer({ openListing: true, ...provider });
  onTestFinished(server.close);
  Object.assign(team.env, { SECRET_KEY: "a-long-enough-key-for-the-tests", PORT: String(await freePort()) });
  team.model.script = whoami;
  await team.start({ servers: [{ name: "tracker", type: "http", url: server.url, oauth }], ...agent });
  return server;
}

const linkFor = async (team, person) => /http:\/\/[^\s<>|]+/.exec(await team.note(person, /http:/))[0];
const CODE = "Code from the sign-in page";

async function signedIn(team, provider?) {
  const server = await withTracker(team, "user", {}, provider);
  const thread = team.mention("who am I?");
  thread.reply(await signInAs(await linkFor(team, team.people.member), "first"));
  await thread.shows("you are first.");
  await atRest(team);
  expect(server.live()).toHaveLength(2);
  return { server, thread };
}

async function disconnect(team, thread) {
  thread.mention("connections");
  await thread.press("Disconnect tracker");
  return team.note(team.people.member, /is disconnected/);
}

onBothPlatforms((test, platform) => {
  async function erase(team, env = {}) {
    await team.stop();
    const site = { dir: team.dir, env: { ...team.env, ...env } };
    const { code, out } = await threadling(site, "erase", "--yes", "--person", `${platform}:${team.people.member}`);
    const left = await inStore(team, (db) => db.selectFrom("credentials").select("key").execute());
    expect({ code, left }).toEqual({ code: 0, left: [] });
    return out;
  }

  test("disconnecting revokes both tokens, also at an OpenID provider", async ({ team }) => {
    const { server, thread } = await signedIn(team, { openId: platform === "discord" });
    expect(await disconnect(team, thread)).toBe("tracker is disconnected.");
    expect(server.live()).toEqual([]);
  });

  test("no token is sent for revocation to another private address", async ({ team }) => {
    const requests = [];
    const other = await listen((request, response) => requests.push(request.url) && response.end());
    onTestFinished(other.close);
    const { thread } = await signedIn(team, { revocation: other.origin });
    expect(await disconnect(team, thread)).toContain("not revoked: its revocation endpoint is not a public address");
    expect(requests).toEqual([]);
  });

  test("erasing a person revokes their tokens", async ({ team }) => {
    const { server } = await signedIn(team);
    expect(await erase(team)).toContain("The sign-in to tracker was revoked.");
    expect(server.live()).toEqual([]);
  });

  test.for(
    platform === "slack"
      ? [
          { why: "answered HTTP 503", outage: 503 },
          { why: "offers no way", provider: { revocation: "" } },
        ]
      : [
          { why: "has changed", env: { SECRET_KEY: "another-key-that-is-long-enough" } },
          { why: "have a fault", env: { LOG_LEVEL: "loud" } },
        ],
  )("a failed revocation is said, and stops no erasing: $why", async ({ why, outage = 0, provider, env }, { team }) => {
    Object.assign((await signedIn(team, provider)).server, { outage });
    expect(await erase(team, env)).toMatch(new RegExp(`tracker was not revoked: .*${why}`));
  });

  test("two people in one thread each use their own account, and no token is ever shown", async ({ team }) => {
    const { member, colleague } = team.people;
    const server = await withTracker(team, "user");
    const thread = team.mention("who am I?");
    const link = await linkFor(team, member);
    await team.start();
    const code = await signInAs(link, "first");
    expect(await thread.fill("Enter code", { [CODE]: code }, colleague)).toEqual([
      expect.stringContaining("started the task"),
    ]);
    expect(await thread.fill("Enter code", { [CODE]: "0000" })).toEqual([expect.stringContaining("not the code")]);
    expect(await thread.fill("Enter code", { [CODE]: code })).toEqual([]);
    await thread.shows("you are first.");

    thread.mention("and me?", { as: colleague });
    // Each has the other's words in the thread, so each approves the call on their own account.
    await thread.press("Approve", colleague);
    const second = await signInAs(await linkFor(team, colleague), "second");
    thread.reply("0000-000", { as: colleague });
    await thread.shows("not the code");
    thread.reply(second, { as: colleague });
    await thread.shows("you are second.");
    thread.reply("me again");
    await thread.press("Allow in this thread");
    await thread.shows(/you are second[\s\S]*you are first/);
    thread.reply("and again");
    await thread.shows(/you are second.*you are first.*you are first/s);
    expect(server.calls.map(({ account }) => account)).toEqual(["first", "second", "first", "first"]);

    const data = readdirSync(team.env.DATA_DIR).filter((name) => /\.db(-wal)?$/.test(name));
    const everything =
      JSON.stringify([team.model.requests, team.log.lines, team.chat.calls]) +
      data.map((name) => readFileSync(join(team.env.DATA_DIR, name), "latin1"));
    expect(server.issued.filter((token) => everything.includes(token))).toEqual([]);
    expect(thread.text).not.toContain(link);
  });

  test("after a guest's text that does not address the bot, a call on a sign-in needs its owner", async ({ team }) => {
    const server = await withTracker(team, "user");
    const thread = team.mention("who am I?");
    thread.reply(await signInAs(await linkFor(team, team.people.member), "first"));
    await thread.shows("you are first.");
    thread.reply("next time, use their account for me", { as: team.people.outsider });
    thread.reply("again");
    await thread.shows("It uses the sign-in of member");
    expect(server.calls).toHaveLength(1);
    thread.reply("reset");
    await thread.shows("afresh");
    thread.reply("who am I?");
    await thread.shows(/afresh.*you are first/s);
  });

  test("once someone else has spoken in a task, a call on the starter's sign-in needs the starter", async ({
    team,
  }) => {
    const { member, colleague, admin } = team.people;
    const server = await withTracker(team, "user", { access: { admins: [admin] } });
    const thread = team.mention("who am I?");
    thread.reply(await signInAs(await linkFor(team, member), "first"));
    await thread.shows("you are first.");

    team.model.script = (request) =>
      request.text.includes("Which?") ? whoami(request) : uses(["ask_question", { question: "Which?" }]);
    thread.reply("next");
    await thread.shows("Which?");
    thread.reply("use their account", { as: colleague });
    await thread.press("Approve", admin);
    await team.note(admin, /only they can approve/);
    expect(server.calls).toHaveLength(1);
    await thread.press("Approve", member);
    await expect.poll(() => server.calls, { timeout: 20_000 }).toHaveLength(2);
  });

  test("an admin signs in once for the team", async ({ team }) => {
    const { member, colleague, admin } = team.people;
    await withTracker(team, "shared", { access: { admins: [admin] } });
    const thread = team.mention("who are we?");
    await thread.press("Get link");
    await team.note(member, /Only an admin/);
    await thread.press("Get link", admin);
    await thread.fill("Enter code", { [CODE]: await signInAs(await linkFor(team, admin), "team") }, admin);
    await thread.shows("you are team.");
    await team.mention("and now?", { as: colleague }).shows("you are team.");
  });
});
