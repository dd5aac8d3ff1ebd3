// What both adapters do with tags, edits, deletions, thumbs and a place's description.
import { describe, expect, test } from "vitest";
import { until } from "../support/until.ts";
import { online } from "./discord/harness.ts";
import { connected } from "./slack/harness.ts";

async function setUp(name) {
  const stage = await (name === "slack" ? connected() : online());
  const chat = stage[name];
  return { ...stage, chat, ...chat.people, top: { platform: name, channel: chat.channels[0] } };
}

describe.each(["slack", "discord"])("on %s", (name) => {
  test("only listed tags outside code notify, and an edit notifies nobody", async () => {
    const { chat, platform, top, member, colleague, admin } = await setUp(name);
    const role = name === "slack" ? "S0CREW001" : chat.roles.admins;
    const text = platform.format(
      `**<@${member}>** \`<@${colleague}>\` <@${admin}> <@&${role}> @here\n\n\`\`\`\n<@${colleague}>\n\`\`\``,
    );
    const post = { text, notify: [member, colleague, `&${role}`] };
    const id = await platform.post(top, post, "m1");
    await platform.edit(top, id, post, "m1");
    expect(chat.notifications.map(({ to }) => to)).toEqual([member, role]);
    expect(chat.shown(top)[0].text).toContain(`<@${member}>`);
  });

  test("an edit arrives once with its first ids, and a preview is no edit", async () => {
    const { chat, inbox, top, colleague } = await setUp(name);
    const said = chat.say(chat.say(top, "opening"), "the host is db7");
    const preview = () =>
      name === "slack"
        ? chat.changed(chat.workspace.get(top.channel, said.id))
        : chat.announce(chat.raw(said), "MESSAGE_UPDATE");
    preview();
    chat.edit(said, `ask ${chat.tag(colleague)}`, { mention: true });
    preview();
    chat.remove(said);
    await until("the deletion", () => inbox.deletions.length);
    const { ids, place } = await until("the message", () => inbox.arrivals[1]);
    expect(inbox.edits).toMatchObject([{ ids, place, mention: true }]);
    expect(await inbox.edits[0].read()).toMatchObject({
      text: "ask @colleague",
      tagged: [{ id: colleague, name: "colleague" }],
    });
  });

  test("a deletion names its thread, also in bulk and for a message with replies", async () => {
    const { chat, inbox, top } = await setUp(name);
    const root = chat.say(top, "opening");
    const replies = ["one", "two"].map((text) => chat.say(root, text));
    chat.remove(root);
    if (name === "discord") chat.remove(...replies);
    else for (const reply of replies) chat.remove(reply);
    await until("three deletions", () => inbox.deletions.length === 3);
    expect(inbox.deletions.map(({ place, id }) => [place.channel, place.thread, id]).sort()).toEqual(
      [root, ...replies].map(({ id }) => [top.channel, root.thread, id]),
    );
  });

  test("a thumb of any skin tone on the bot's message is a vote", async () => {
    const { chat, inbox, platform, top, colleague } = await setUp(name);
    const message = await platform.post(top, { text: "Seven." }, "m1");
    const [answer] = chat.shown(top);
    chat.react(chat.say(top, "someone's message"), "up");
    chat.react(answer, "up", { as: colleague, skinTone: true });
    chat.react(answer, "down", { removed: true });
    await until("two votes", () => inbox.reactions.length === 2);
    expect(inbox.reactions).toMatchObject([
      { message, vote: "up", removed: false },
      { message, vote: "down", removed: true },
    ]);
    expect(await inbox.reactions[0].person()).toMatchObject({ id: colleague, standing: "member" });
  });

  test("a place is described from a cache, and one that cannot be looked up counts as private", async () => {
    const { chat, inbox, platform, top, member } = await setUp(name);
    const [, closed, gone] = chat.channels;
    chat.describe(top.channel, { name: "harbour", topic: "Ships & cargo" });
    chat.describe(closed, { name: "board", members: [member] });
    chat.removeChannel(gone);
    chat.say(top, "hello");
    const { place } = await until("the message", () => inbox.arrivals[0]);
    const info = await until("a name", () => platform.describe(place).then((found) => found.name && found));
    expect(info).toMatchObject({ name: "harbour", topic: "Ships & cargo", private: false });
    expect(info.link).toContain(place.thread.replace(".", ""));
    await platform.describe(place);
    expect(chat.calls.filter(({ method }) => /conversations.info|GET .channels/.test(method))).toHaveLength(
      name === "slack" ? 1 : 0,
    );
    for (const channel of [closed, gone]) expect((await platform.describe({ ...top, channel })).private).toBe(true);
  });

  test("another bot's alert arrives, live and in a catch-up", async () => {
    const { chat, inbox, platform, top, otherBot } = await setUp(name);
    const since = Date.now() - 1000;
    chat.say(top, "", { as: otherBot, alert: { title: "Disk", body: "is firing" } });
    const arrivals = [await until("the alert", () => inbox.arrivals[0])];
    for await (const arrival of platform.missed(since, [])) arrivals.push(arrival);
    expect(arrivals).toMatchObject([{ opensThread: true }, { opensThread: true }]);
    const author = { id: otherBot, standing: "bot", groups: name === "slack" ? ["B0OTHER01"] : [] };
    for (const { read } of arrivals)
      expect(await read()).toMatchObject({ author, quotes: [{ text: "Disk\nis firing" }] });
  });
});

test("on Discord, a tag of a private channel does not give its name away", async () => {
  const { discord, hear, top } = await online();
  const [, open, closed] = discord.channels;
  discord.describe(open, { name: "harbour" });
  discord.describe(closed, { name: "board", members: [] });
  expect((await (await hear(top, `<#${open}> <#${closed}>`)).read()).text).toBe(`#harbour #${closed}`);
});

test("on Slack, an answer that opens with its starter's tag keeps its table", async () => {
  const { chat, platform, top, member } = await setUp("slack");
  const table = "| Berth | Vessel |\n|---|---|\n| 7 | ferry |";
  await platform.post(top, { text: `<@${member}>\n\n${table}`, notify: [member] }, "m1");
  expect(chat.shown(top)[0].source.blocks).toMatchObject([{ type: "rich_text" }, { type: "markdown", text: table }]);
  expect(chat.notifications.map(({ to }) => to)).toEqual([member]);
});

test("on Slack, a message that the plan hides is not taken for deleted", async () => {
  const { chat, platform, top } = await setUp("slack");
  const ago = (days) => Date.now() - days * 86_400_000;
  const [old, recent] = [100, 1].map((days) =>
    chat.say(top, "text", { offline: true, raw: { ts: (ago(days) / 1000).toFixed(6) } }),
  );
  const refs = [old, recent].map(({ id }) => ({ id, place: { ...top, thread: id } }));
  chat.remove(recent);
  chat.hiddenBefore = ago(90);
  expect((await platform.changes(refs, 0)).deleted).toEqual([refs[1]]);
  chat.remove(old);
  expect((await platform.changes(refs, 0)).deleted).toEqual(refs);
});
