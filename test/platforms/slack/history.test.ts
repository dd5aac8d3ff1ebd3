import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DAY, LIMITS } from "../../../src/lib/limits.ts";
import { mayHaveToken } from "../../../src/platforms/slack/download.ts";
import { listen } from "../../support/loopback.ts";
import { until } from "../../support/until.ts";
import { setUp } from "./harness.ts";

const ago = (ms) => ({ offline: true, raw: { ts: ((Date.now() - ms) / 1000).toFixed(6) } });
const offline = { offline: true };

async function textsOf(arrivals) {
  const texts = [];
  for await (const arrival of arrivals) texts.push((await arrival.read()).text);
  return texts;
}

describe("earlier", () => {
  test("gives the thread before a message, with the bot's own in full", async () => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread("Opening");
    const long = `${"word ".repeat(400)}a < b`;
    await platform.post(place, { text: long, buttons: [{ action: "a", label: "Retry" }] }, "m1");
    slack.say(place, "", { ...offline, raw: { subtype: "channel_join" } });
    slack.say(place, "Mine", { ...offline, as: slack.people.colleague, files: [{ name: "a.txt", data: "a" }] });
    const { id } = slack.say(place, "Now", offline);
    slack.say(place, "Later", offline);
    expect(await platform.earlier(place, id)).toMatchObject({
      gap: false,
      messages: [
        { text: "Opening" },
        { text: long, quotes: undefined, author: { standing: "bot" } },
        { text: "Mine", author: { name: "colleague" }, files: [{ name: "a.txt" }] },
      ],
    });
  });

  test("keeps the opening and the newest of a long thread", async () => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread("Opening");
    const replies = Array.from({ length: 651 }, (_, n) => slack.say(place, `${n}`, offline));
    const { messages, gap } = await platform.earlier(place, replies.at(-1).id);
    const newest = Array.from({ length: 199 }, (_, n) => `${451 + n}`);
    expect([gap, messages.map((message) => message.text)]).toEqual([true, ["Opening", ...newest]]);
  });

  test("waits out a short rate limit, but not a long one", async () => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread();
    const { id } = slack.say(place, "Now", offline);
    const faults = ["rate-limit"];
    slack.callFault = (method) => (method === "conversations.replies" ? faults.pop() : undefined);
    expect((await platform.earlier(place, id)).messages).toHaveLength(1);
    slack.retryAfter = 3600;
    faults.push("rate-limit");
    await expect(platform.earlier(place, id)).rejects.toMatchObject({ code: "rate-limit" });
  });
});

describe("missed", () => {
  test("covers channels, DMs, the given threads and other active threads, and reads no quiet one", async () => {
    const { slack, platform, top, calls } = await setUp();
    const threadOf = (age) => ({ ...top, thread: slack.say(top, "old", ago(age)).thread });
    const [ancient, shared, quiet, other] = [30 * DAY, 20 * DAY, 2 * DAY, DAY].map(threadOf);
    slack.say(other, "old reply", ago(DAY - 1000));
    const since = Date.now() - 1000;
    const fresh = slack.say(top, "top", { ...offline, mention: true });
    slack.say(other, "in another thread", { ...offline, mention: true });
    slack.say(fresh, "follow-up", offline);
    slack.say(shared, "broadcast", { ...offline, raw: { subtype: "thread_broadcast" } });
    slack.say(ancient, "in a given thread", offline);
    slack.say(slack.dmOf(slack.people.member), "direct", offline);
    await platform.post(fresh, { text: "own" }, "m1");
    const gone = { ...top, channel: slack.channels[5], thread: "1.000000" };
    expect(await textsOf(platform.missed(since, [gone, ancient, quiet]))).toEqual([
      "top",
      "in another thread",
      "follow-up",
      "broadcast",
      "direct",
      "in a given thread",
    ]);
    expect(calls("conversations.replies").map(({ args }) => args.ts)).not.toContain(quiet.thread);
  });

  test("with 500 old threads, gives a mention first and asks only for the thread that was active", async () => {
    const { slack, platform, top, calls } = await setUp();
    const known = Array.from({ length: 500 }, (_, n) => ({
      ...top,
      thread: slack.say(top, "old", ago(30 * DAY - n * 1000)).thread,
    }));
    const since = Date.now() - 1000;
    slack.say(known[0], "in an old thread", offline);
    slack.say(top, "mention", { ...offline, mention: true });
    expect(await textsOf(platform.missed(since, known))).toEqual(["mention", "in an old thread"]);
    expect(calls("conversations.replies").map(({ args }) => args.ts)).toEqual([known[0].thread]);
    expect(calls("conversations.history").filter(({ args }) => Number(args.latest) * 1000 < since).length).toBeLessThan(
      5,
    );
  });

  test("asks for old threads one by one where the channel between them is long", async () => {
    const { slack, platform, top, calls } = await setUp();
    const old = Array.from({ length: 1200 }, (_, n) => slack.say(top, "old", ago(30 * DAY - n * 1000)).thread);
    const known = [old[0], old.at(-1)].map((thread) => ({ ...top, thread }));
    const since = Date.now() - 1000;
    slack.say(known[0], "in the oldest", offline);
    expect(await textsOf(platform.missed(since, known))).toEqual(["in the oldest"]);
    expect(calls("conversations.history").filter(({ args }) => Number(args.latest) * 1000 < since)).toHaveLength(1);
  });

  test("a mention from just before the first connection is found by the catch-up that it starts", async () => {
    const { slack, platform, top, inbox, start } = await setUp();
    const since = Date.now() - 1000;
    slack.say(top, "early", { ...offline, mention: true });
    let missed;
    inbox.connected = () => {
      missed = textsOf(platform.missed(since, []));
    };
    await start();
    expect(await missed).toEqual(["early"]);
  });

  test("pages, and gives the ids of the live events", async () => {
    const { slack, platform, top, inbox, start, acknowledged } = await setUp();
    const since = Date.now() - 1000;
    await start();
    for (let n = 0; n < 450; n++) slack.say(top, `${n}`);
    await acknowledged();
    const ids = [];
    for await (const arrival of platform.missed(since, [])) ids.push(arrival.ids);
    expect(ids).toEqual(inbox.messages.map(({ arrival }) => arrival.ids));
  });

  test("finds the newest message of a busy channel", async () => {
    const { slack, platform, top } = await setUp();
    for (let n = 0; n < 1500; n++) slack.say(top, "chatter", ago(DAY - n * 1000));
    slack.say(top, "new", offline);
    expect(await textsOf(platform.missed(Date.now() - 5000, []))).toEqual(["new"]);
  });

  test("skips a channel that is refused, and fails when one could not be read", async () => {
    const { slack, platform, channel } = await setUp();
    for (const id of slack.channels.slice(0, 2)) slack.say({ channel: id }, id, offline);
    slack.callFault = (_, args) => (args.channel === channel ? "missing_scope" : undefined);
    expect(await textsOf(platform.missed(0, []))).toEqual([slack.channels[1]]);
    slack.callFault = (_, args) => (args.channel === channel ? "server-error" : undefined);
    await expect(textsOf(platform.missed(0, []))).rejects.toThrow(/conversations.history/);
  });
});

describe("download", () => {
  async function withFile(file) {
    const stage = await setUp();
    const add = (fields) => {
      const meta = stage.slack.workspace.addFile(stage.slack.origin, fields);
      const attachment = { name: meta.name, type: meta.mimetype, bytes: meta.size, source: meta.url_private };
      return [attachment, stage.slack.workspace.files.get(meta.id)];
    };
    return { ...stage, add, file: add(file) };
  }

  test("takes a real HTML upload, and names the scope when it gets the sign-in page", async () => {
    const { slack, platform, file, add } = await withFile({ name: "a.html", type: "text/html", data: "<p>Hi</p>" });
    expect(String(await platform.download(file[0]))).toBe("<p>Hi</p>");
    slack.scopes.delete("files:read");
    for (const [attachment] of [file, add({ name: "a.pdf", data: "pdf" })]) {
      await expect(platform.download(attachment)).rejects.toMatchObject({
        remedy: expect.stringMatching(/files:read/),
      });
    }
  });

  test("follows redirects within the file host, and contacts no other", async () => {
    const { platform, file, add } = await withFile({ name: "a.txt", data: "abc" });
    const [attachment, stored] = file;
    const requests = [];
    const other = await listen((request, response) => response.end(`${requests.push(request.url)}`));
    onTestFinished(other.close);
    stored.redirect = add({ name: "b.txt", data: "moved" })[0].source;
    expect(String(await platform.download(attachment))).toBe("moved");
    stored.redirect = attachment.source;
    await expect(platform.download(attachment)).rejects.toThrow(/too often/);
    stored.redirect = other.origin;
    await expect(platform.download(attachment)).rejects.toThrow(/outside Slack/);
    await expect(platform.download({ name: "linked", source: other.origin })).rejects.toThrow(/outside Slack/);
    expect(requests).toEqual([]);
  });

  test.each([
    ["https://files.slack.com/a", true],
    ["https://files-origin.slack.com/a", true],
    ["https://a.slack-edge.com/a", false],
    ["http://files.slack.com/a", false],
    ["https://files.slack.com:8443/a", false],
    ["https://files.slack.com.example.test/a", false],
    ["https://files.slack.com@example.test/a", false],
  ])("the token may go to %s: %s", (url, allowed) => {
    expect(mayHaveToken(new URL(url), undefined)).toBe(allowed);
  });

  test("follows Slack's redirects, with the token to its file hosts and without it to its CDN", async () => {
    const { platform } = await setUp();
    const hosts = ["files.slack.com", "files-origin.slack.com", "a.slack-edge.com"];
    const tokens = [];
    const stub = vi.spyOn(globalThis, "fetch").mockImplementation(async (url, { headers }) => {
      tokens.push("authorization" in headers);
      const next = hosts[hosts.indexOf(url.host) + 1];
      return next ? Response.redirect(`https://${next}/a`) : new Response("abc");
    });
    onTestFinished(() => stub.mockRestore());
    const from = (host) => platform.download({ name: "a", source: `https://${host}/a` });
    expect(String(await from(hosts[0]))).toBe("abc");
    expect(tokens).toEqual([true, true, false]);
    await expect(from(hosts[2])).rejects.toThrow(/outside Slack/);
    hosts[2] = "a.slack-edge.com.example.test";
    await expect(from(hosts[0])).rejects.toThrow(/outside Slack/);
  });

  test("ends a download that never finishes, and its connection", async () => {
    let sending;
    const host = await listen((_, response) => {
      sending = response;
      response.write("a");
    });
    onTestFinished(host.close);
    const { platform } = await setUp({ settings: { apiUrl: `${host.origin}/api/` } });
    const timers = vi.spyOn(globalThis, "setTimeout");
    const download = platform.download({ name: "a", source: host.origin });
    const [expire] = timers.mock.calls.find(([, ms]) => ms === 120_000);
    timers.mockRestore();
    await until("the first byte", () => sending);
    expire();
    await expect(download).rejects.toThrow("more than 2 minutes");
    await until("the connection to close", () => sending.destroyed);
  });

  test("refuses a file past the limit, whatever size was announced", async () => {
    const { platform, file } = await withFile({ name: "big", data: Buffer.alloc(LIMITS.fileBytes + 1) });
    for (const bytes of [file[0].bytes, 10]) {
      await expect(platform.download({ ...file[0], bytes })).rejects.toMatchObject({ code: "file-too-big" });
    }
  });
});
