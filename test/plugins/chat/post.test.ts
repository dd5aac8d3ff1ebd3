import { expect, test } from "vitest";
import { says, uses } from "../../support/model.ts";
import { freshDatabase, needPostgres } from "../../support/postgres.ts";
import { Team } from "../../support/team.ts";
import { atRest, onBothPlatforms } from "../../support/team-test.ts";
import { call, shownIn } from "../harness.ts";

const servers = [{ builtin: "chat" }];

onBothPlatforms((test) => {
  test("a post is shown first, arrives once despite a lost reply, and can be answered", async ({ team }) => {
    const { chat, people, model } = team;
    const releases = chat.channels[1];
    chat.describe(releases, { name: "releases" });
    await team.start({ servers });
    const text = `${chat.tag(people.colleague)} version 2.4 is out, @everyone`;
    model.script = ({ results }) => (results.length ? says("Told.") : uses(["chat__post", { to: "#releases", text }]));
    const thread = team.mention("tell them");
    expect((await thread.withButton("Approve")).text).toMatch(/#releases.*member.*version 2\.4/s);
    expect([shownIn(team, "2.4", releases), chat.notifications]).toEqual([[], []]);

    const faults = ["lose-reply"];
    chat.fault = (_, sent) => (sent.includes("From member") ? faults.pop() : undefined);
    await thread.press("Approve");
    const posted = await team.threadWith("From member", releases);
    await atRest(team);
    expect([faults, shownIn(team, "2.4", releases).length]).toEqual([[], 1]);
    expect(chat.notifications.filter(({ to }) => to === people.colleague)).toHaveLength(1);

    model.script = () => says("The cache fix.");
    posted.mention("what is in it?", { as: people.colleague });
    await posted.shows("The cache fix.");
    expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain("version 2.4 is out");
  });

  test("a post into people's thread does not keep the bot from reading that thread later", async ({ team }) => {
    const theirs = team.post("the cache is slow", {
      channel: team.chat.channels[1],
      as: team.people.colleague,
      offline: true,
    });
    theirs.reply("since monday", { offline: true });
    await team.start({ servers, tools: [{ match: "chat/post", policy: "allow" }] });
    await call(team, "chat__post", { to: team.chat.linkTo(theirs.first), text: "a fix is out" });
    await theirs.shows("a fix is out");
    theirs.reply("not for me", { as: team.people.colleague });
    team.model.script = () => says("Looking.");
    theirs.mention("what now?", { as: team.people.admin });
    await theirs.shows("Looking.");
    const said = ["cache is slow", "since monday", "a fix is out", "not for me", "what now"];
    expect(team.model.requests.at(-1).text.match(new RegExp(said.join("|"), "g"))).toEqual(said);
  });

  test("the asking thread is told, once, of a post that the service refuses", async ({ team }) => {
    const { chat, people, model } = team;
    const { channel } = chat.dmOf(people.colleague);
    if (chat.name === "discord") chat.rooms.get(channel).hidden = true;
    else chat.callFault = (method, args) => method === "chat.postMessage" && args.channel === channel && "is_archived";
    await team.start({ servers, tools: [{ match: "chat/post", policy: "allow" }] });
    const post = { to: people.colleague, text: "a long one ".repeat(350) };
    model.script = ({ results }) => (results.length ? says("Told.") : uses(["chat__post", post]));
    const thread = team.mention("tell them");
    await thread.shows("I could not deliver that post.");
    await atRest(team);
    expect(thread.messages.filter(({ text }) => text.includes("could not deliver"))).toHaveLength(1);
  });

  test("a rule for a channel's name decides who approves a post to its id, and what is private", async ({ team }) => {
    const { chat, people } = team;
    const [, releases, board] = chat.channels;
    chat.describe(releases, { name: "releases" });
    chat.describe(board, { name: "board" });
    const tools = [
      { match: "chat/read", when: { target: "#board" }, policy: "allow", private: true },
      { match: "chat/post", when: { to: "#releases" }, policy: "ask", approvers: [people.admin] },
    ];
    await team.start({ servers, tools });
    const calls = [uses(["chat__read", { target: board }]), uses(["chat__post", { to: releases, text: "2.4 is out" }])];
    team.model.script = ({ results }) => calls[results.length] ?? says("Told.");
    const thread = team.mention("pass it on");
    expect((await thread.withButton("Approve")).text).toContain("holds a private result");
    await thread.press("Approve");
    await team.note(people.member, /not one of this tool.s approvers/);
    await thread.press("Approve", people.admin);
    await team.threadWith("From member", releases);
  });

  test("an allowed post asks once the thread has read a private channel", async ({ team }) => {
    const { chat, people } = team;
    const [, releases, board] = chat.channels;
    chat.describe(board, { name: "board", members: [people.member] });
    await team.start({ servers, tools: [{ match: "chat/post", policy: "allow" }] });
    const post = { to: releases, text: "a summary" };
    expect(await call(team, "chat__post", post)).toContain("on its way");
    team.model.script = ({ results }) =>
      uses(results.length ? ["chat__post", post] : ["chat__read", { target: "#board" }]);
    expect((await team.dm("pass it on").withButton("Approve")).text).toMatch(/private/i);
  });
});

test("on PostgreSQL, a post arrives once and can be answered", async (context) => {
  needPostgres(context);
  const [team, database] = await Promise.all([Team.gather("slack"), freshDatabase()]);
  context.onTestFinished(() => team.close().finally(() => database.drop()));
  team.env.DATABASE_URL = database.url;
  const releases = team.chat.channels[1];
  await team.start({ servers, tools: [{ match: "chat/post", policy: "allow" }] });
  await call(team, "chat__post", { to: releases, text: "version 2.4 is out" });
  const posted = await team.threadWith("From member", releases);
  team.model.script = ({ text }) => says(text.includes("version 2.4 is out") ? "The cache fix." : "No idea.");
  posted.mention("what is in it?");
  await posted.shows("The cache fix.");
  expect(shownIn(team, "2.4", releases)).toHaveLength(1);
});
