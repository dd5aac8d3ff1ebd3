import { expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../../src/lib/limits.ts";
import { listen } from "../../support/loopback.ts";
import { until } from "../../support/until.ts";
import { collect, connect, offline, online } from "./harness.ts";

const textsOf = ({ messages }) => messages.map(({ text }) => text);

async function nextMillisecond() {
  const start = Date.now();
  await until("the clock to move", () => Date.now() > start);
  return Date.now();
}

test("earlier starts with the opening message in the parent, and has authors and files", async () => {
  const { discord, platform, top } = await offline();
  const { thread } = discord.say(top, "", { alert: { title: "Disk alert", body: "98% full" } });
  const place = { platform: "discord", ...top, thread };
  discord.say(place, "since the backup", { as: discord.people.colleague, files: [{ name: "df.txt", data: "98" }] });
  await platform.post(place, { text: "looking" }, "m1");
  const { id } = discord.say(place, "what now?", { mention: true });
  discord.say(place, "later");
  expect(await platform.earlier(place, id)).toMatchObject({
    gap: false,
    messages: [
      { author: { standing: "bot" }, quotes: [{ kind: "embed", text: "Disk alert\n98% full" }] },
      { author: { name: "colleague", standing: "member" }, text: "since the backup", files: [{ name: "df.txt" }] },
      { author: { id: discord.botId }, text: "looking" },
    ],
  });
  expect(await platform.earlier(place, thread)).toEqual({ messages: [], gap: false });
});

test.each([
  ["text", 200],
  ["text", 201],
  ["forum", 200],
  ["forum", 450],
])("earlier keeps the opening and the newest of a %s thread of %i", async (kind, length) => {
  const { discord, platform } = await offline();
  const all = Array.from({ length }, (_, n) => `message ${n}`);
  const place = { platform: "discord", ...discord.say({ channel: discord.addChannel(kind) }, all[0]) };
  for (const text of all.slice(1)) discord.say(place, text);
  const earlier = await platform.earlier(place, discord.say(place, "now").id);
  const opening = kind === "forum" ? `a thread\n${all[0]}` : all[0];
  expect(textsOf(earlier)).toEqual([opening, ...all.slice(1 - LIMITS.earlierMessages)]);
  expect(earlier.gap).toBe(length > LIMITS.earlierMessages);
});

test("missed reads only where something was said, each thread oldest first", async () => {
  const { discord, platform, top, callsTo } = await online();
  const say = (spot, text, more?) => discord.say(spot, text, { offline: true, ...more });
  const place = (spot) => ({ platform: "discord", channel: spot.channel, thread: spot.thread });
  say({ channel: discord.channels[1] }, "old");
  const archived = say(say({ channel: discord.channels[2] }, "old"), "old reply");
  const dm = discord.dmOf(discord.people.member);
  const since = await nextMillisecond();

  const fresh = say(top, "fresh", { mention: true });
  const replies = Array.from({ length: 230 }, (_, n) => say(fresh, `reply ${n}`));
  const post = say({ channel: discord.addChannel("forum") }, "a post");
  const late = say(archived, "late");
  discord.archive(archived.thread);
  const direct = say(dm, "direct");
  say({ channel: discord.channels[3] }, "not for the bot");
  discord.room(discord.channels[3]).hidden = true;

  const gone = { channel: "100000000000000001", thread: "100000000000000002" };
  const known = [place(fresh), place(archived), { ...place(dm), direct: true }, place(gone)];
  const arrivals = await collect(platform.missed(since, known));
  expect(arrivals.map(({ ids }) => ids[0])).toEqual([fresh, ...replies, post, direct, late].map(({ id }) => id));
  expect(arrivals[0]).toMatchObject({
    mention: true,
    place: { ...place(fresh), title: "fresh", guild: discord.guildId },
  });
  expect(arrivals.at(-2).place).toEqual({ ...place(dm), direct: true });
  expect((await arrivals[0].read()).author.standing).toBe("member");
  expect(callsTo("GET /channels/:id/messages")).toHaveLength(8);
});

test("with 500 known threads, missed gives a mention at once and reads only the newest closed ones", async () => {
  const { discord, platform, top } = await offline();
  const known = Array.from({ length: 500 }, (_, n) => {
    const thread = discord.addThread(top.channel, { offline: true }).channel.id;
    if (n % 10) discord.archive(thread);
    return { platform: "discord", ...top, thread };
  });
  const since = await nextMillisecond();
  const said = [top, known.at(-1)].map((spot) => discord.say(spot, "missed", { mention: true, offline: true }));
  const heard = [];
  for await (const { ids } of platform.missed(since, known)) heard.push({ id: ids[0], calls: discord.calls.length });
  expect(heard.map(({ id }) => id)).toEqual(said.map(({ id }) => id));
  expect(heard.at(-1).calls).toBeLessThan(10);
  expect(discord.calls.length).toBeLessThan(30);
});

test("a mention from just before the first connection is found by the catch-up that it starts", async () => {
  const bot = await offline();
  const since = await nextMillisecond();
  const { id } = bot.discord.say(bot.top, "early", { mention: true, offline: true });
  let missed;
  bot.inbox.connected = () => {
    missed = collect(bot.platform.missed(since, []));
    bot.inbox.sessions++;
  };
  await connect(bot);
  expect(await missed).toMatchObject([{ ids: [id], mention: true }]);
});

test("missed waits out a rate limit, and fails rather than skip what it cannot read", async () => {
  const { discord, platform, top } = await offline();
  const since = await nextMillisecond();
  discord.say(top, "hello");
  const faults = ["rate-limit"];
  discord.routeFault = (method) => method === "GET /channels/:id/messages" && faults.pop();
  expect(await collect(platform.missed(since, []))).toHaveLength(1);
  discord.routeFault = (method) => method === "GET /channels/:id/messages" && "server-error";
  await expect(collect(platform.missed(since, []))).rejects.toThrow("Bad Gateway");
});

test("a long paste, which is an untyped file with no text, is downloaded", async () => {
  const { platform, hear, top } = await online();
  const data = "line\n".repeat(40_000);
  const arrival = await hear(top, "", { mention: true, files: [{ name: "message.txt", data }] });
  const { files } = await arrival.read();
  expect([arrival.place.title, files[0].name, files[0].bytes]).toEqual(["message.txt", "message.txt", data.length]);
  expect(String(await platform.download(JSON.parse(JSON.stringify(files[0]))))).toBe(data);
});

test("an expired link is renewed from its message, while that exists", async () => {
  const { discord, platform, hear, top } = await online();
  const attachments = [discord.attach({ name: "old.txt", data: "kept" }, -5000)];
  const { id, files } = await (await hear(top, "", { raw: { attachments } })).read();
  expect(String(await platform.download(files[0]))).toBe("kept");
  discord.room(top.channel).messages.delete(id);
  await expect(platform.download(files[0])).rejects.toThrow("no longer on Discord");
});

test("a file that is too large is refused with the limit, whatever size it claims", async () => {
  const { platform, hear, top } = await online();
  const files = [{ name: "big.bin", data: Buffer.alloc(LIMITS.fileBytes + 1) }];
  const [file] = (await (await hear(top, "", { files })).read()).files;
  for (const bytes of [file.bytes, 1]) await expect(platform.download({ ...file, bytes })).rejects.toThrow("25 MB");
});

test("a file on another host is not fetched", async () => {
  const { platform, hear, top } = await online();
  let requests = 0;
  const other = await listen((_, response) => response.end(String(++requests)));
  onTestFinished(other.close);
  const attachments = [{ id: "1", filename: "a.txt", size: 1, url: `${other.origin}/a.txt` }];
  const { files } = await (await hear(top, "", { raw: { attachments } })).read();
  await expect(platform.download(files[0])).rejects.toThrow("not stored on Discord");
  expect(requests).toBe(0);
});

test("a file on Discord's CDN is fetched also when the API has another address", async () => {
  const { platform, hear, top } = await online();
  const attachments = [
    { id: "1", filename: "a.txt", size: 3, url: "https://cdn.discordapp.com/attachments/2/1/a.txt" },
  ];
  const { files } = await (await hear(top, "", { raw: { attachments } })).read();
  const stub = vi.spyOn(globalThis, "fetch").mockResolvedValue(new Response("abc"));
  onTestFinished(() => stub.mockRestore());
  expect(String(await platform.download(files[0]))).toBe("abc");
});

test("files in an app's answer to a command are found in its components and embeds, if Discord has them", async () => {
  const { discord, platform, hear, top } = await online();
  const [log, chart, icon, banner] = ["log", "chart", "icon", "banner"].map((name) => {
    const { id, url } = discord.attach({ name, data: name });
    return { url, attachment_id: id };
  });
  const gallery = {
    type: 12,
    items: [chart, chart, { url: "https://example.test/attachments/1/2/a" }].map((media) => ({ media })),
  };
  const section = { type: 9, components: [], accessory: { type: 11, media: icon } };
  const components = [{ type: 17, components: [{ type: 13, name: "log", file: log }, gallery, section] }];
  for (const type of [20, 23]) {
    const raw = { type, components, embeds: [{ image: { url: banner.url } }] };
    const { files } = await (await hear(top, "", { as: discord.people.otherBot, raw })).read();
    expect(files.map(({ name }) => name)).toEqual(["banner", "log", "chart", "icon"]);
    for (const file of files) expect(String(await platform.download(file))).toBe(file.name);
  }
});
