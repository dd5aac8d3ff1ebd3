import { describe, expect, onTestFinished, test } from "vitest";
import { startDiscord } from "../../support/discord/index.ts";
import { snowflake } from "../../support/discord/world.ts";
import { says, uses } from "../../support/model.ts";
import { startSlack } from "../../support/slack/index.ts";
import { TEAM } from "../../support/slack/workspace.ts";
import { onBothPlatforms } from "../../support/team-test.ts";
import { messagesIn, toolsOn } from "./harness.ts";

let count = 0;

/** Gives someone a name, and by default adds them to the team first. */
function name(chat, shown, id = chat.name === "slack" ? `U0NAMED${100 + count++}` : snowflake()) {
  if (chat.name === "slack") {
    chat.workspace.users.set(id, { id, team_id: TEAM, name: id, profile: { real_name: shown } });
  } else {
    chat.members.set(id, []);
    chat.nicks.set(id, shown);
  }
  return id;
}

async function setUp(platform, access?) {
  const chat = await { slack: startSlack, discord: startDiscord }[platform]();
  onTestFinished(() => chat.close());
  const tools = toolsOn(chat, access?.(chat));
  const find = async (query, options?) =>
    messagesIn(await tools.call("people", { query }, options)).map(({ id }) => id);
  return { chat, find, ...tools };
}

describe.each(["slack", "discord"])("on %s", (platform) => {
  test("people are found by a name or its start, whole words first, and no bots", async () => {
    const { chat, find, call } = await setUp(platform);
    const [roberta, rob, zoe, tanaka] = ["Roberta Adams", "Rob Young", "Zoë Díaz", "田中太郎"].map((one) =>
      name(chat, one),
    );
    expect(await find("rob")).toEqual([rob, roberta]);
    expect([await find("@Rob Y"), await find("zoë diaz"), await find("田中")]).toEqual([[rob], [zoe], [tanaka]]);
    expect([await find("otherBot"), await find("?"), await find("nobody")]).toEqual([[], [], []]);
    expect((await call("people", { query: "Rob Y" })).sources).toEqual([{ author: rob, line: 1 }]);
    expect(await find("zoë", { spot: chat.dmOf(chat.people.member) })).toEqual([zoe]);
  });

  test("a post takes a name that fits one person, and lists the candidates of any other", async () => {
    const { chat, call, pinned, posts } = await setUp(platform);
    const [lee, park, annabel] = ["Ann Lee", "Ann Park", "Annabel Ross"].map((one) => name(chat, one));
    chat.describe(chat.channels[1], { name: "annabel" });
    const pin = async (to) => (await pinned("post", { to, text: "hi" })).to;
    expect([await pin("ann lee"), await pin("@Annabel")]).toEqual([lee, annabel]);
    for (const to of ["Ann", "Annab", "annabel", "#ann-lee", park]) expect(await pin(to)).toBe(to);
    const refused = async (to) => messagesIn(await call("post", { to, text: "hi" })).map(({ id }) => id);
    expect([await refused("Ann"), await refused("Annab"), await refused("Ann Lee")]).toEqual([
      [lee, park],
      [annabel],
      [lee],
    ]);
    expect(posts).toEqual([]);
  });

  test("a search takes its author by name", async () => {
    const { chat, call } = await setUp(platform);
    const [lee, park] = ["Ann Lee", "Ann Park"].map((one) => name(chat, one));
    for (const as of [lee, park]) chat.say({ channel: chat.channels[1] }, `walnut by ${as}`, { as, offline: true });
    expect(messagesIn(await call("search", { from: "Ann Lee" }))).toMatchObject([{ text: `walnut by ${lee}` }]);
    expect((await call("search", { from: "Ann" })).text).toContain("2 people have that name");
    expect((await call("search", { from: "Zed" })).text).toContain("`from`");
  });
});

test("on Slack, where a guest reads, only the people in that channel are found", async () => {
  const { chat, find, call } = await setUp("slack");
  const [inside, outside, gone] = ["Ann Lee", "Ann Park", "Ann Left"].map((one) => name(chat, one));
  chat.workspace.users.get(gone).deleted = true;
  expect(await find("ann")).toEqual([inside, outside]);
  chat.describe(chat.channels[0], { members: [chat.people.member, chat.guest, inside], private: false });
  expect(await find("ann")).toEqual([inside]);
  expect((await call("post", { to: "Ann Park", text: "hi" })).text).not.toContain(outside);
  const result = await call("people", { query: "ann" }, { spot: chat.dmOf(chat.guest), as: chat.guest });
  expect([result.outcome, messagesIn(result)]).toEqual(["ok", []]);
});

test("on Discord, people of another server are found only in the DM of someone who is in it", async () => {
  const { chat, find } = await setUp("discord");
  const { member, colleague, outsider } = chat.people;
  chat.otherGuilds.set(snowflake(), [chat.botId, member, outsider]);
  const inDm = (as) => find("outsider", { spot: chat.dmOf(as), as });
  expect([await find("outsider"), await inDm(colleague), await inDm(member)]).toEqual([[], [], [outsider]]);
});

onBothPlatforms((test) => {
  test("an approved post goes to whom the card named, though someone else has the name by then", async ({ team }) => {
    const { chat, people, model } = team;
    name(chat, "Ann Lee", people.colleague);
    await team.start({ servers: [{ builtin: "chat" }] });
    const post = uses(["chat__post", { to: "Ann", text: "the cache is fixed" }]);
    model.script = ({ results }) => (results.length ? says("Told.") : post);
    const thread = team.mention("tell Ann");
    expect((await thread.withButton("Approve")).text).toContain(people.colleague);

    name(chat, "Bea Lee", people.colleague);
    name(chat, "Ann Other", people.admin);
    await team.start();
    await thread.press("Approve");
    await thread.shows("Told.");
    expect(model.requests.at(-1).results[0]).toContain(people.colleague);
  });
});
