import { expect, test } from "vitest";
import { until } from "../../support/until.ts";
import { adapter, collect, connect, offline, online } from "./harness.ts";

test("a mention is read with no API call, and names the thread that it would open", async () => {
  const { discord, hear, top, callsTo } = await online();
  await until("the start-up calls", () => discord.commands.length && callsTo("GET /applications/@me").length);
  await (await hear(top, "warm up")).read();
  discord.calls.length = 0;
  const arrival = await hear(top, "plan the\nrelease", { mention: true });
  const [id] = arrival.ids;
  expect(arrival).toMatchObject({ mention: true, opensThread: true });
  const { guildId: guild } = discord;
  expect(arrival.place).toEqual({ platform: "discord", ...top, thread: id, guild, title: "plan the release" });
  expect(await arrival.read()).toEqual({
    id,
    at: expect.closeTo(Date.now(), -6),
    author: { id: discord.people.member, name: "member", standing: "member", groups: [], guilds: [guild] },
    text: "plan the\nrelease",
    files: [],
  });
  expect(discord.calls).toEqual([]);
});

test("the bot's managed role addresses it; other roles and @everyone do not", async () => {
  const { discord, hear, top } = await online();
  const byRole = await hear(top, `<@&${discord.roles.bot}>, hello`);
  expect([byRole.mention, (await byRole.read()).text]).toEqual([true, "hello"]);
  expect((await hear(top, `<@&${discord.roles.admins}> hello`)).mention).toBe(false);
  expect((await hear(top, "lunch, @everyone?")).mention).toBe(false);
});

test("notices, edits and the bot's own messages are no arrivals", async () => {
  const { discord, platform, inbox, hear, top } = await online();
  const first = await hear(top, "see https://example.com", { mention: true });
  discord.announce(discord.raw({ ...first.place, id: first.ids[0] }), "MESSAGE_UPDATE");
  for (const type of [6, 18, 21]) discord.say(top, "a notice", { mention: true, raw: { type } });
  await platform.post({ platform: "discord", ...top }, { text: "mine" }, "m1");
  const last = await hear(top, "the end");
  expect(inbox.arrivals).toEqual([first, last]);
});

test("a message has the same id when it is delivered again and when it is caught up", async () => {
  const { discord, platform, inbox, top } = await online();
  const since = Date.now() - 1000;
  const said = discord.say(top, "once", { mention: true });
  discord.redeliver(said);
  await until("both deliveries", () => inbox.arrivals.length === 2);
  for await (const arrival of platform.missed(since, [])) inbox.arrivals.push(arrival);
  expect(inbox.arrivals.map(({ ids }) => ids)).toEqual([[said.id], [said.id], [said.id]]);
});

test("markup reaches the model as it was typed", async () => {
  const { discord, hear, top } = await online();
  const { colleague } = discord.people;
  const channel = discord.addChannel("text", "ops");
  const text = `<@!${colleague}> ask <@&${discord.roles.admins}> and <@${discord.botId}> in <#${channel}> <a:wave:123> </help:456> <t:0:R> <@${discord.botId}>`;
  expect(await (await hear(top, text)).read()).toMatchObject({
    text: "@colleague ask @admins and @threadling in #ops :wave: /help 1970-01-01T00:00:00.000Z",
    tagsOther: true,
  });
});

test("a tag of a thread keeps its id, and that of a private one tells no name", async () => {
  const { discord, hear, top } = await online();
  const [open, closed] = ["thread", "privateThread"].map(
    (kind) => discord.addThread(top.channel, { kind, name: "launch plan" }).channel.id,
  );
  const { text } = await (await hear(top, `see <#${open}> and <#${closed}>`)).read();
  expect(text).toBe(`see #launch plan (thread ${open}) and #${closed}`);
});

test("other bots and webhooks are bots, with their embeds and components quoted", async () => {
  const { hear, top } = await online();
  const embeds = [{ title: "Disk", description: "98% full", fields: [{ name: "host", value: "db1" }] }];
  const components = [
    {
      type: 17,
      components: [
        { type: 9, components: [{ type: 10, content: "Paged on-call" }], accessory: { type: 11, media: { url: "" } } },
      ],
    },
  ];
  const hook = await (await hear(top, "", { raw: { webhook_id: "1", embeds, components } })).read();
  expect(hook).toMatchObject({
    author: { standing: "bot" },
    quotes: [{ kind: "embed", text: "Disk\n98% full\nhost: db1\nPaged on-call" }],
  });
  const alert = await (await hear(top, "", { alert: { title: "A", body: "B" } })).read();
  expect(alert).toMatchObject({ author: { standing: "bot" }, quotes: [{ kind: "embed", text: "A\nB" }] });
});

test("a forward's text and files are quoted material", async () => {
  const { discord, platform, hear, top } = await online();
  const attachments = [discord.attach({ name: "log.txt", data: "trace" })];
  const message_snapshots = [{ message: { type: 0, content: "it broke", attachments, embeds: [], mentions: [] } }];
  const raw = { message_snapshots, message_reference: { type: 1, channel_id: top.channel, message_id: "1" } };
  const message = await (await hear(top, "", { raw })).read();
  expect(message).toMatchObject({ text: "", quotes: [{ kind: "forward", text: "it broke" }] });
  expect(String(await platform.download(message.files[0]))).toBe("trace");
});

test("a pinged reply addresses the bot, and quotes what it replies to", async () => {
  const { discord, platform, hear, top, newPlace } = await online();
  const replyTo = (spot, id, pinged) => {
    const referenced_message = discord.raw({ ...spot, id });
    const mentions = pinged ? [referenced_message.author] : [];
    return hear(spot, "why?", { raw: { type: 19, referenced_message, mentions } });
  };
  const place = newPlace();
  const own = await platform.post(place, { text: "because" }, "m1");
  const pinged = await replyTo(place, own, true);
  const quotes = [{ kind: "reply-to-you", text: "because", of: { id: own, author: discord.botId } }];
  expect([pinged.mention, (await pinged.read()).quotes]).toEqual([true, quotes]);
  const dm = { platform: "discord", ...discord.dmOf(discord.people.member), direct: true };
  const inDm = await replyTo(dm, await platform.post(dm, { text: "try the mill" }, "m3"), true);
  expect((await inDm.read()).quotes).toMatchObject([{ kind: "reply-to-you", text: "try the mill" }]);
  expect((await replyTo(place, own, false)).mention).toBe(false);

  const attachments = [discord.attach({ name: "sales.png", data: "x" })];
  const chart = discord.say(place, "", { as: discord.botId, offline: true, raw: { attachments } });
  expect((await (await replyTo(place, chart.id, true)).read()).quotes).toMatchObject([{ text: "File: sales.png" }]);

  const other = discord.say(place, "it is slow", { as: discord.people.colleague });
  expect((await (await replyTo(place, other.id, true)).read()).quotes).toEqual([
    { kind: "reply", author: "colleague", text: "it is slow", of: { id: other.id, author: discord.people.colleague } },
  ]);
  const report = await platform.post({ platform: "discord", ...top }, { text: "report" }, "m2");
  expect((await (await replyTo(top, report, true)).read()).quotes).toEqual([
    { kind: "reply", author: "threadling", text: "report", of: expect.objectContaining({ id: report }) },
  ]);
});

test("a forum post's first message opens with its title, live and from history", async () => {
  const { discord, platform, hear } = await online();
  const channel = discord.addChannel("forum");
  const thread = discord.addThread(channel, { name: "Ferry is late" }).channel.id;
  const first = await hear({ channel, thread }, "any idea?", { raw: { id: thread } });
  const second = await hear({ channel, thread }, "me too");
  expect([(await first.read()).text, (await second.read()).text]).toEqual(["Ferry is late\nany idea?", "me too"]);
  expect((await platform.earlier(second.place, second.ids[0])).messages).toMatchObject([
    { text: "Ferry is late\nany idea?" },
  ]);
});

test.each([false, true])("a forum post's title has its tags (not in the cache: %s)", async (offline) => {
  const { discord, hear } = await online();
  const channel = discord.addChannel("forum");
  discord.describe(channel, { available_tags: ["Bug", "Idea", "Linux"].map((name, n) => ({ id: `${n}`, name })) });
  const thread = discord.addThread(channel, { name: "Sync fails", applied_tags: ["0", "2"], offline }).channel.id;
  const first = await hear({ channel, thread }, "any idea?", { raw: { id: thread } });
  expect((await first.read()).text).toBe("Sync fails [Bug] [Linux]\nany idea?");
});

test("each kind of channel gives its place", async () => {
  const { discord, hear, top } = await online();
  const [forum, voice, news] = ["forum", "voice", "announcement"].map((kind) => discord.addChannel(kind));
  const post = await hear({ channel: forum }, "a post");
  expect(post).toMatchObject({ opensThread: true, place: { channel: forum, thread: post.ids[0] } });
  expect(await hear({ channel: voice }, "hi")).toMatchObject({ opensThread: false, place: { thread: voice } });
  expect(await hear({ channel: news }, "hi")).toMatchObject({ opensThread: true, place: { channel: news } });
  const thread = discord.addThread(top.channel, { kind: "privateThread" }).channel.id;
  expect((await hear({ ...top, thread }, "hi")).place).toMatchObject({ ...top, thread, private: true });
});

test("an uncached thread is looked up, through a failure, and its messages keep their order", async () => {
  const { discord, inbox, top } = await online();
  const thread = discord.addThread(top.channel, { offline: true }).channel.id;
  const faults = ["server-error"];
  discord.routeFault = (method) => method === "GET /channels/:id" && faults.pop();
  const said = ["one", "two", "three"].map((text) => discord.say({ ...top, thread }, text));
  await until("three arrivals", () => inbox.arrivals.length === 3);
  expect(inbox.arrivals).toMatchObject(said.map(({ id }) => ({ ids: [id], place: { ...top, thread } })));
});

test("the first DM after a start arrives, and standing comes from the bot's servers", async () => {
  const { discord, platform, hear, callsTo } = await online();
  const { admin, outsider } = discord.people;
  const arrival = await hear(discord.dmOf(admin), "hello");
  expect(arrival.place).toEqual({ platform: "discord", ...discord.dmOf(admin), direct: true });
  const person = { standing: "member", groups: [discord.roles.admins], guilds: [discord.guildId] };
  expect((await arrival.read()).author).toMatchObject(person);
  expect(await platform.person(arrival.place, admin)).toMatchObject(person);
  expect(callsTo("GET /guilds/:id/members/:id")).toHaveLength(1);
  const stranger = await (await hear(discord.dmOf(outsider), "hello")).read();
  expect(stranger.author).toMatchObject({ standing: "outsider", guilds: [] });
});

test("standing can be read before the gateway is up, from a place that names no server", async () => {
  const { discord, platform, top } = await offline();
  const place = { platform: "discord", ...top };
  expect(await platform.person(place, discord.people.member)).toMatchObject({ name: "member", standing: "member" });
  expect(await platform.person(place, discord.people.outsider)).toMatchObject({ standing: "outsider" });
});

test("an app that became public is noticed when a stranger invites it", async () => {
  const { discord, hear, top } = await online();
  expect((await (await hear(top, "hi")).read()).author.standing).toBe("member");
  discord.application.bot_public = true;
  discord.gateway.dispatch("GUILD_CREATE", { ...discord.guild(), id: "100000000000000001", channels: [] });
  expect((await (await hear(top, "hi")).read()).author.standing).toBe("unvetted");
});

test("nobody is vouched for while the app's settings cannot be read", async () => {
  const { discord } = await offline();
  discord.routeFault = (method) => method === "GET /applications/@me" && "server-error";
  const { hear, top } = await connect(adapter(discord));
  const arrival = await hear(top, "hi", { mention: true });
  await expect(arrival.read()).rejects.toThrow("Bad Gateway");
  discord.routeFault = () => undefined;
  expect((await arrival.read()).author.standing).toBe("member");
});

test("a message that the inbox could not store is found by the catch-up, also a first DM", async () => {
  const receive = () => Promise.reject(new Error("The disk is full"));
  const { discord, platform, top, log } = await online({ inbox: { receive } });
  const since = Date.now() - 1000;
  const spots = [top, discord.dmOf(discord.people.member)];
  const said = spots.map((spot) => discord.say(spot, "confidential", { mention: true }));
  await until("both failures", () => JSON.stringify(log.lines).match(/The disk is full/g)?.length === 2);
  expect(await collect(platform.missed(since, []))).toMatchObject(said.map(({ id }) => ({ ids: [id], mention: true })));
  expect(JSON.stringify(log.lines)).not.toContain("confidential");
});

test("a message whose channel cannot be looked up starts a catch-up, which finds it", async () => {
  const { discord, platform, inbox, top } = await online();
  const since = Date.now() - 1000;
  const thread = discord.addThread(top.channel, { offline: true }).channel.id;
  discord.routeFault = (method) => method === "GET /channels/:id" && "server-error";
  const { id } = discord.say({ ...top, thread }, "hello", { mention: true });
  await until("the catch-up", () => inbox.sessions === 2);
  expect(await collect(platform.missed(since, []))).toMatchObject([{ ids: [id], place: { thread } }]);
});
