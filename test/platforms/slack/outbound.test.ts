import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SendError } from "../../../src/port/platform.ts";
import { freePort } from "../../support/loopback.ts";
import { until } from "../../support/until.ts";
import { setUp, skipTime } from "./harness.ts";

const once = (value) => {
  const values = [value];
  return () => values.pop();
};
const failure = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe("messages", () => {
  test("a post works before start, as a Markdown block without previews, and opens a thread at the top", async () => {
    const { slack, platform, top, calls } = await setUp();
    const text = "# Plan\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```ts\nlet a: Array<string>;\n```";
    const thread = await platform.post(top, { text }, "m1");
    await platform.post({ ...top, thread }, { text: "More" }, "m2");
    expect(slack.shown({ ...top, thread }).map((message) => message.text)).toEqual([text, "More"]);
    expect(calls("chat.postMessage")[0].args).toMatchObject({
      blocks: [{ type: "markdown", text }],
      unfurl_links: "false",
      unfurl_media: "false",
    });
  });

  test("a draft is an ordinary one: edits replace it whole, at any age, and keep its marker", async () => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread();
    const since = Date.now();
    const id = await platform.post(place, { text: "⏳ lookup", buttons: [{ action: "stop", label: "Stop" }] }, "live");
    expect(slack.shown(place)).toMatchObject([{ buttons: [{ label: "Stop" }] }]);
    skipTime(3_600_000);
    for (const _ of [1, 2]) await platform.edit(place, id, { text: "✓ lookup\n\nDone." }, "live");
    expect(slack.shown(place)).toMatchObject([{ id, text: "✓ lookup\n\nDone.", buttons: [] }]);
    expect(await platform.find(place, { text: "" }, "live", since)).toEqual([id]);
    // Streams expire, are for one recipient, and repeat or fail their task cards.
    expect(JSON.stringify(slack.calls)).not.toMatch(/Stream|chunks|recipient|markdown_text/);
  });

  test.each([
    ["three-byte text", "語"],
    ["emoji", "😀"],
    ["escapes", "<&>"],
    ["dividers", "---\n\n"],
    ["headings", "# h\n"],
    ["tables", "|a|\n|-|\n|b|\n\n"],
    ["tool lines", "✓ `検索` · 0.1 s\n"],
  ])("a full message of %s is taken at the first try", async (_, unit) => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread();
    const text = unit.repeat(Math.floor(platform.messageChars / unit.length));
    await platform.edit(place, await platform.post(place, { text }, "m1"), { text }, "m1");
    expect(slack.calls).toHaveLength(2);
  });

  test("text that Slack refuses goes as plain text in the same message, and that is logged", async () => {
    const { slack, platform, log, openThread } = await setUp();
    const place = openThread();
    const post = { text: "**All** of it", buttons: [{ action: "a", label: "Retry" }] };
    slack.callFault = once("invalid_blocks");
    const id = await platform.post(place, post, "m1");
    slack.callFault = once("msg_too_long");
    await platform.edit(place, id, post, "m1");
    expect(slack.shown(place)).toMatchObject([{ text: post.text, buttons: [{ label: "Retry" }] }]);
    expect(log.lines.filter((line) => line.level === "warn")).toHaveLength(2);
  });

  test("tool lines go as a plan, and as text once Slack has refused one", async () => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread();
    const lines = "Looking.\n\n- ✓ Read `a`";
    const plan = { title: "Read a", steps: [{ title: "Read a", status: "done" }], lead: "Looking.", end: lines.length };
    const post = { text: `${lines}\n\nFound.`, plan };
    const id = await platform.post(place, post, "m1");
    expect(slack.shown(place)).toMatchObject([{ text: "Looking.\n- ✓ Read a\nFound." }]);
    slack.callFault = once("invalid_blocks");
    for (const _ of [1, 2]) await platform.edit(place, id, post, "m1");
    expect(slack.shown(place)).toMatchObject([{ text: post.text }]);
    expect(slack.calls).toHaveLength(4);
  });

  test("25 buttons with long, empty or equal labels fit", async () => {
    const { slack, platform, top } = await setUp();
    const buttons = Array.from({ length: 25 }, (_, n) => ({ action: "same", label: "😀".repeat(n * 5) }));
    await platform.post(top, { text: "", buttons }, "m1");
    expect(slack.shown(top)[0].buttons).toHaveLength(25);
  });

  test("a post whose reply is lost is sent once, and found by its marker", async () => {
    const { slack, platform, top, openThread } = await setUp();
    for (const place of [openThread(), top]) {
      const since = Date.now();
      await platform.post(place, { text: "Same" }, "other");
      slack.fault = once("lose-reply");
      expect(await failure(platform.post(place, { text: "Same" }, "lost"))).not.toBeInstanceOf(SendError);
      expect(await platform.find(place, { text: "Same" }, "lost", since)).toEqual([slack.shown(place).at(-1).id]);
      expect(await platform.find(place, { text: "Same" }, "unsent", since)).toEqual([]);
    }
    expect(slack.shown(top)).toHaveLength(4);
  });

  test.each([
    ["is_archived", "place-gone"],
    ["not_in_channel", "place-gone"],
    ["restricted_action_thread_locked", "place-gone"],
    ["token_revoked", "unavailable"],
    ["missing_scope", "unavailable"],
    ["ratelimited", "rate-limit"],
    ["something_new", "refused"],
    ["internal_error", "slack-failed"],
    ["server-error", "slack-failed"],
  ])("%s is %s", async (reply, code) => {
    const { slack, platform, top } = await setUp();
    slack.callFault = () => reply;
    const error = await failure(platform.post(top, { text: "Hi" }, "m1"));
    expect([error.code, error instanceof SendError]).toEqual([code, code !== "slack-failed"]);
  });

  test("a refused connection means that nothing happened", async () => {
    const { platform, top } = await setUp({ settings: { apiUrl: `http://127.0.0.1:${await freePort()}/api/` } });
    expect(await failure(platform.post(top, { text: "Hi" }, "m1"))).toMatchObject({ code: "unavailable" });
  });

  test("a removed message cannot be edited, but can be removed again", async () => {
    const { slack, platform, top } = await setUp();
    const id = await platform.post(top, { text: "Draft" }, "m1");
    await platform.drafts.remove(top, id);
    await platform.drafts.remove(top, id);
    expect(slack.shown(top)).toEqual([]);
    expect(await failure(platform.edit(top, id, { text: "x" }, "m1"))).toMatchObject({ code: "message-gone" });
  });

  test("a 429 pauses posts to that channel and nothing else, until its time has passed", async () => {
    const { slack, platform, top, calls } = await setUp();
    const id = await platform.post(top, { text: "First" }, "m0");
    slack.retryAfter = 600;
    slack.fault = once("rate-limit");
    expect(await failure(platform.post(top, { text: "a" }, "m1"))).toMatchObject({ retryAfterMs: 600_000 });
    expect(await failure(platform.post(top, { text: "a" }, "m1"))).toMatchObject({ code: "rate-limit" });
    expect(calls("chat.postMessage")).toHaveLength(2);
    await platform.post({ ...top, channel: slack.channels[1] }, { text: "b" }, "m2");
    await platform.edit(top, id, { text: "Edited" }, "m0");
    skipTime(600_000);
    await platform.post(top, { text: "a" }, "m1");
    expect(slack.shown(top).map((message) => message.text)).toEqual(["Edited", "a"]);
  });
});

describe("uploads", () => {
  const file = { name: "chart <!here>.png", data: Buffer.from([0, 255, 1]) };

  test("a file goes to the thread, and can be found and removed", async () => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread();
    const since = Date.now();
    const first = await platform.post(place, { text: "", file }, "m1");
    expect(slack.shown(place)[0].files).toEqual([{ name: "chart _!here_.png", data: file.data }]);
    slack.fault = once("lose-reply");
    expect(await failure(platform.post(place, { text: "", file }, "m2"))).not.toBeInstanceOf(SendError);
    expect(await platform.find(place, { text: "", file }, "m2", since)).toEqual([first, expect.any(String)]);
    await platform.drafts.remove(place, first);
    expect(slack.shown(place).flatMap((message) => message.files)).toHaveLength(1);
  });

  test("at the top of a channel its id is the thread", async () => {
    const { slack, platform, top } = await setUp();
    const id = await platform.post(top, { text: "", file }, "m1");
    expect(slack.shown(top)).toMatchObject([{ thread: id }]);
    expect(await platform.find(top, { text: "", file }, "m1", Date.now())).toEqual([id]);
  });

  test("an empty file or a missing scope is refused, and a failure before sharing may be tried again", async () => {
    const { slack, platform, top } = await setUp();
    const code = async (data) => (await failure(platform.post(top, { text: "", file: { name: "a", data } }, "m"))).code;
    expect(await code(new Uint8Array())).toBe("refused");
    slack.callFault = once("lose-reply");
    expect(await code(file.data)).toBe("unavailable");
    slack.scopes.delete("files:write");
    expect(await code(file.data)).toBe("refused");
  });
});

describe("private messages", () => {
  test("show in a thread with replies, at the top without, and by DM where the bot cannot post", async () => {
    const { slack, platform, channel, openThread } = await setUp();
    const place = openThread();
    const { member } = slack.people;
    await platform.sendPrivate(place, member, "one");
    await platform.post(place, { text: "A reply" }, "m1");
    await platform.sendPrivate(place, member, "two");
    slack.removeChannel(channel, "not_in_channel");
    await platform.sendPrivate(place, member, "three");
    expect(slack.privateNotes).toEqual(["one", "two", "three"].map((text) => ({ to: member, text })));
    expect(slack.ephemerals.map((note) => note.source.thread_ts)).toEqual([undefined, place.thread]);
    expect(slack.calls.at(-1).args).toMatchObject({ channel: member, unfurl_links: "false" });
  });
});

describe("the status indicator", () => {
  const statuses = (calls) => calls("agents.sessions.setStatus").map(({ args }) => args.status);

  test("follows the calls, and the last one wins", async () => {
    const { slack, platform, calls, openThread } = await setUp();
    const place = { ...openThread(), title: `<!here> ${"x".repeat(300)}` };
    for (const status of ["working", "waiting", "idle"]) await platform.status.set(place, status);
    expect(statuses(calls)).toEqual(["processing", "suspended", "active"]);
    await Promise.all(["working", "idle", "working", "idle"].map((status) => platform.status.set(place, status)));
    expect(slack.working(place)).toBe(false);
  });

  test("says when to try again, if it could not be cleared", async () => {
    const { slack, platform, openThread } = await setUp();
    const place = openThread();
    await platform.status.set(place, "working");
    slack.callFault = () => "server-error";
    await failure(platform.post(place, { text: "Hi" }, "m1"));
    expect([await platform.status.set(place, "idle"), slack.working(place)]).toEqual([1000, true]);
    slack.callFault = () => undefined;
    expect([await platform.status.set(place, "idle"), slack.working(place)]).toEqual([undefined, false]);
  });

  test("is renewed before Slack drops it", async () => {
    const { platform, calls, openThread } = await setUp();
    const place = openThread();
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    onTestFinished(() => vi.useRealTimers());
    await platform.status.set(place, "working");
    vi.advanceTimersByTime(31 * 60_000);
    vi.useRealTimers();
    await until("the renewal", () => statuses(calls).length === 2);
    expect(statuses(calls)).toEqual(["processing", "processing"]);
  });

  test("an app that is no agent is asked once", async () => {
    const { slack, platform, calls, openThread } = await setUp();
    slack.isAgent = false;
    for (const status of ["working", "idle", "working"]) await platform.status.set(openThread(), status);
    expect(statuses(calls)).toHaveLength(1);
  });
});

test("a status that one channel refuses still shows in another", async () => {
  const { slack, platform, channel, openThread } = await setUp();
  slack.notMemberOf.add(channel);
  const other = { platform: "slack", ...slack.say({ channel: slack.channels[1] }, "A request", { offline: true }) };
  for (const place of [openThread(), other]) await platform.status.set(place, "working");
  expect(slack.working(other)).toBe(true);
});

test("a reply to a deleted message does not stay in the channel, and no other follows it", async () => {
  const { slack, platform, top, calls, openThread } = await setUp();
  const place = openThread();
  slack.workspace.delete({ channel: place.channel, ts: place.thread });
  for (const marker of ["m1", "m2"]) {
    await expect(platform.post(place, { text: "Late" }, marker)).rejects.toMatchObject({ code: "place-gone" });
  }
  expect([slack.shown(top), calls("chat.postMessage").length]).toEqual([[], 1]);
});
