import { expect } from "vitest";
import { says, uses } from "../../support/model.ts";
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
