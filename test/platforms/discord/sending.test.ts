import { expect, onTestFinished, test, vi } from "vitest";
import { until } from "../../support/until.ts";
import { adapter, LIVE, offline, online } from "./harness.ts";

const CREATE_THREAD = "POST /channels/:id/messages/:id/threads";
const TYPING = "POST /channels/:id/typing";
const POST = "POST /channels/:id/messages";
const failure = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

test("a plain turn opens the thread, shows typing and posts: three calls", async () => {
  const { discord, platform, hear, top, texts, callsTo } = await online();
  await until("the start-up calls", () => discord.commands.length && callsTo("GET /applications/@me").length);
  discord.calls.length = 0;
  const { place } = await hear(top, "hello", { mention: true });
  await platform.status.set(place, "working");
  expect(discord.working(place)).toBe(true);
  await platform.post(place, { text: "hi" }, "m1");
  await platform.status.set(place, "idle");
  expect([texts(place), discord.working(place)]).toEqual([["hi"], false]);
  expect(discord.room(place.thread).channel.name).toBe("hello");
  expect(discord.calls.map(({ method }) => method)).toEqual([CREATE_THREAD, TYPING, POST]);
});

test("a status and posts that overlap open one thread, and no typing follows the answer", async () => {
  const { platform, newPlace, texts, callsTo } = await offline();
  const place = newPlace();
  await Promise.all([
    platform.status.set(place, "working"),
    ...["a", "b"].map((text) => platform.post(place, { text }, text)),
  ]);
  expect(texts(place)).toEqual(["a", "b"]);
  expect([callsTo(CREATE_THREAD).length, callsTo(TYPING).length]).toEqual([1, 0]);
});

test("a post does not wait for typing", async () => {
  const { discord, platform, newPlace, texts, callsTo } = await offline();
  const place = newPlace();
  discord.routeFault = (method) => method === TYPING && new Promise(() => {});
  void platform.status.set(place, "working");
  await until("the typing call", () => callsTo(TYPING).length);
  await platform.post(place, { text: "hi" }, "m1");
  expect(texts(place)).toEqual(["hi"]);
});

test("typing is renewed until a draft or the end", async () => {
  const { platform, newPlace, callsTo } = await offline();
  const [working, live, done] = [newPlace(), newPlace(), newPlace()];
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  for (const place of [done, live, working]) await platform.status.set(place, "working");
  await platform.post(live, { text: "…", buttons: LIVE }, "m1");
  await platform.status.set(done, "idle");
  const renewals = () =>
    callsTo(TYPING)
      .slice(3)
      .map(({ ids }) => ids[0]);
  for (const count of [1, 2]) {
    vi.advanceTimersByTime(8000);
    await until("a renewal", () => renewals().length >= count);
  }
  expect(renewals()).toEqual([working.thread, working.thread]);
});

test("after a restart the stored place is enough, also once the opening message is deleted", async () => {
  const { discord, platform, newPlace, texts } = await online();
  const place = newPlace();
  await platform.stop();
  await platform.post(place, { text: "one" }, "m1");
  await adapter(discord).platform.post(place, { text: "two" }, "m2");
  discord.room(place.channel).messages.delete(place.thread);
  await adapter(discord).platform.post(place, { text: "three" }, "m3");
  expect(texts(place)).toEqual(["one", "two", "three"]);
});

test.each(["server-error", "lose-reply"])(
  "after a %s on opening the thread, the answer still lands in it",
  async (fault) => {
    const { discord, platform, newPlace, texts, top } = await offline();
    const place = newPlace();
    const faults = [fault];
    discord.routeFault = (method) => method === CREATE_THREAD && faults.pop();
    expect(await failure(platform.post(place, { text: "hi" }, "m1"))).toMatchObject({ code: "unavailable" });
    await platform.post(place, { text: "hi" }, "m1");
    expect([texts(place), texts(top)]).toEqual([["hi"], ["hi"]]);
  },
);

test("without the permission to open a thread it says so once, and keeps the answer out of the channel", async () => {
  const { discord, platform, newPlace, texts, top } = await offline();
  discord.granted.delete("CreatePublicThreads");
  const place = newPlace();
  await platform.status.set(place, "working");
  expect(await failure(platform.post(place, { text: "the answer" }, "m1"))).toMatchObject({ code: "place-gone" });
  expect(texts(top)).toEqual([expect.stringContaining("Create Public Threads")]);
});

test("without the permission to write in threads it says so once, in the channel", async () => {
  const { discord, platform, newPlace, texts, top } = await offline();
  discord.granted.delete("SendMessagesInThreads");
  const place = newPlace();
  for (const marker of ["m1", "m2"]) {
    expect(await failure(platform.post(place, { text: "the answer" }, marker))).toMatchObject({ code: "place-gone" });
  }
  expect([texts(top), discord.privateNotes]).toEqual([[expect.stringContaining("Send Messages in Threads")], []]);
});

test.each(["text", "forum", "voice"])(
  "in a %s channel that it may only read, each asker is told by DM",
  async (kind) => {
    const { discord, platform, newPlace } = await offline();
    const { member, colleague } = discord.people;
    const place = newPlace({ channel: discord.addChannel(kind) });
    for (const permission of ["SendMessages", "SendMessagesInThreads"]) discord.granted.delete(permission);
    await failure(platform.post(place, { text: "the answer" }, "m1"));
    discord.say(place, "and mine?", { as: colleague, mention: true });
    discord.say(place, "an aside", { as: discord.people.admin });
    await failure(platform.post(place, { text: "the answer" }, "m2"));
    const text = expect.stringContaining("Send Messages in Threads");
    expect(discord.privateNotes).toEqual([member, colleague].map((to) => ({ to, text })));
  },
);

test.each(["😀".repeat(90), " \n", "\ud83d", "AUTOMOD blocks this name"])(
  "a thread opens under the title %j",
  async (title) => {
    const { platform, newPlace, texts } = await offline();
    const place = { ...newPlace(), title };
    await platform.post(place, { text: "hi" }, "m1");
    expect(texts(place)).toEqual(["hi"]);
  },
);

test.each(["text", "announcement", "forum"])("a post at the top of a %s channel becomes a thread", async (kind) => {
  const { discord, platform, texts } = await offline();
  const top = { platform: "discord", channel: discord.addChannel(kind), title: "Digest" };
  const since = Date.now();
  const id = await platform.post(top, { text: "draft" }, "m1");
  expect(await platform.find(top, { text: "draft" }, "m1", since)).toEqual([id]);
  const place = { ...top, thread: id };
  await platform.edit(top, id, { text: "second draft" }, "m1");
  await platform.post(place, { text: "details" }, "m2");
  await platform.edit(place, id, { text: "report" }, "m1");
  expect([texts(place), discord.room(id).channel.name]).toEqual([["report", "details"], "Digest"]);
  await platform.drafts.remove(place, id);
  expect(texts(place)).toEqual(["details"]);
});

test("where there are no threads, everything stays in the channel", async () => {
  const { discord, platform, texts } = await offline();
  for (const channel of [discord.dmOf(discord.people.member).channel, discord.addChannel("voice")]) {
    const thread = await platform.post({ platform: "discord", channel }, { text: "one" }, `a${channel}`);
    const place = { platform: "discord", channel, thread, title: "Digest" };
    await platform.edit(place, await platform.post(place, { text: "draft" }, `b${channel}`), { text: "two" }, "m");
    expect(texts({ channel })).toEqual(["one", "two"]);
  }
});

test("an archived thread takes posts, edits and removals; a locked one is gone", async () => {
  const { discord, platform, newPlace, texts } = await offline();
  const place = newPlace();
  const first = await platform.post(place, { text: "one" }, "m1");
  discord.archive(place.thread);
  const second = await platform.post(place, { text: "two" }, "m2");
  discord.archive(place.thread);
  await platform.edit(place, second, { text: "edited" }, "m2");
  discord.archive(place.thread);
  await platform.drafts.remove(place, first);
  expect(texts(place)).toEqual(["edited"]);
  discord.archive(place.thread, { locked: true });
  expect(await failure(platform.post(place, { text: "three" }, "m3"))).toMatchObject({ code: "place-gone" });
  expect(await failure(platform.edit(place, second, { text: "x" }, "m2"))).toMatchObject({ code: "place-gone" });
});

test("a post whose reply is lost is sent once, and its marker stops a second copy", async () => {
  const { discord, platform, newPlace, texts, callsTo } = await offline();
  const place = newPlace();
  const faults = ["lose-reply", "server-error"];
  discord.fault = () => faults.pop();
  for (const calls of [1, 2]) {
    expect((await failure(platform.post(place, { text: "hi" }, "m1"))).remedy).toBeUndefined();
    expect(callsTo(POST)).toHaveLength(calls);
  }
  expect(await platform.post(place, { text: "hi" }, "m1")).toBe(discord.shown(place)[0].id);
  expect(texts(place)).toEqual(["hi"]);
});

test("once nonces have expired, a post is found by its looks", async () => {
  const { discord, platform, newPlace } = await offline();
  const place = newPlace();
  const since = Date.now();
  const find = (post, from = since) => platform.find(place, post, "m", from);
  expect(await find({ text: "same" })).toEqual([]);
  const posts = [
    { text: " same\n" },
    { text: "same", buttons: [{ action: "approve:1", label: "Approve" }] },
    { text: "working", buttons: LIVE },
    { text: "", file: { name: "a b.txt", data: Buffer.from("abc") } },
    { text: "", file: { name: "a b.txt", data: Buffer.from("longer") } },
  ];
  const ids = [];
  for (const post of posts) ids.push(await platform.post(place, post, `m${ids.length}`));
  discord.say(place, "same");
  await platform.edit(place, ids[2], { text: "further on", buttons: LIVE }, "m2");
  discord.expireNonces();
  expect(await Promise.all(posts.map((post) => find(post)))).toEqual(ids.map((id) => [id]));
  expect(await find(posts[0], Date.now() + 60_000)).toEqual([]);
});

test("nothing that is posted, edited or sent privately pings or shows a preview", async () => {
  const { discord, platform, newPlace } = await offline();
  const { member } = discord.people;
  const text = `@everyone <@&${discord.roles.admins}> <@${member}> https://example.com`;
  const place = newPlace();
  const id = await platform.post(place, { text }, "m1");
  await platform.edit(place, id, { text: `${text} @here` }, "m1");
  await platform.sendPrivate(place, member, text);
  expect([discord.pings, discord.privateNotes]).toEqual([[], [{ to: member, text }]]);
  const sent = [...discord.shown(place), ...discord.shown(discord.dmOf(member))];
  expect(sent.map((message) => discord.raw(message).flags)).toEqual([4, 4]);
});

test("a private message too long for a message arrives whole", async () => {
  const { discord, platform, newPlace } = await offline();
  const link = `https://example.com/${"a".repeat(3000)}`;
  await platform.sendPrivate(newPlace(), discord.people.member, link);
  expect(String(discord.shown(discord.dmOf(discord.people.member))[0].files[0].data)).toBe(link);
});

test("the longest text, 25 buttons and the longest action fit, and an edit takes buttons away", async () => {
  const { discord, platform, newPlace } = await offline();
  const place = newPlace();
  const buttons = Array.from({ length: 25 }, (_, n) => ({
    action: `${n}`.padEnd(100, "x"),
    label: "é".repeat(n * 9),
    opensForm: n % 2 === 0,
  }));
  const id = await platform.post(place, { text: "x".repeat(platform.messageChars), buttons }, "m".repeat(25));
  expect(discord.shown(place)[0].buttons).toHaveLength(25);
  await platform.edit(place, id, { text: "settled" }, "m");
  expect(discord.shown(place)).toMatchObject([{ text: "settled", buttons: [] }]);
});

test("each refusal has its code", async () => {
  const { discord, platform, newPlace } = await offline();
  const place = newPlace();
  const codeOf = async (post) => (await failure(platform.post(place, post, "m"))).code;
  const file = { name: "a.txt", data: Buffer.from("abc") };
  const id = await platform.post(place, { text: "hi" }, "m1");
  await platform.drafts.remove(place, id);
  await platform.drafts.remove(place, id);
  expect(await failure(platform.edit(place, id, { text: "hi" }, "m1"))).toMatchObject({ code: "message-gone" });
  expect(await codeOf({ text: "AUTOMOD blocks this" })).toBe("refused");
  discord.uploadBytes = 2;
  expect(await codeOf({ text: "", file })).toBe("refused");
  discord.granted.delete("AttachFiles");
  expect(await codeOf({ text: "", file })).toBe("refused");

  discord.fault = () => "rate-limit";
  const limited = await failure(platform.post(place, { text: "hi" }, "m"));
  expect([limited.code, limited.retryAfterMs >= 1000]).toEqual(["rate-limit", true]);
  discord.fault = () => undefined;
  discord.removeChannel(place.channel);
  expect(await codeOf({ text: "hi" })).toBe("place-gone");
  discord.token = "reset";
  expect([await codeOf({ text: "hi" }), await codeOf({ text: "hi" })]).toEqual(["unavailable", "unavailable"]);
  expect(platform.health().detail).toContain("Reset Token");
});

test("a post is unavailable while Discord cannot be reached", async () => {
  const { discord, platform, newPlace } = await offline();
  const place = newPlace();
  await discord.close();
  expect(await failure(platform.post(place, { text: "hi" }, "m1"))).toMatchObject({ code: "unavailable" });
});

test("a post in a forum that requires a tag takes one that anyone may use", async () => {
  const { discord, platform, callsTo } = await offline();
  const channel = discord.addChannel("forum");
  const available_tags = [
    { id: "1", moderated: true },
    { id: "2", moderated: false },
  ];
  Object.assign(discord.room(channel).channel, { flags: 16, available_tags });
  await platform.post({ platform: "discord", channel }, { text: "An alert" }, "m1");
  expect(callsTo("POST /channels/:id/threads")).toMatchObject([{ args: { applied_tags: ["2"] } }]);
});
