import { describe, expect, test } from "vitest";
import { until } from "../../support/until.ts";
import { connected, setUp, skipTime } from "./harness.ts";

const richText = (...elements) => ({ type: "rich_text", elements: [{ type: "rich_text_section", elements }] });

describe("arrivals", () => {
  test("a mention comes as two events with the same ids, and both are mentions", async () => {
    const { slack, inbox, channel, hear, acknowledged } = await connected();
    const message = await hear("what is 1 < 2 & 3?", { mention: true });
    await acknowledged();
    expect(message).toMatchObject({ text: "what is 1 < 2 & 3?", files: [], tagsOther: false, quotes: undefined });
    expect(message.author).toEqual({
      id: slack.people.member,
      name: "member",
      standing: "member",
      groups: [],
      timezone: "Europe/Berlin",
    });
    const arrival = {
      ids: message.arrival.ids,
      mention: true,
      opensThread: true,
      place: { channel, thread: message.id },
    };
    expect(inbox.arrivals).toMatchObject([arrival, arrival]);
  });

  test("one send that surfaces under two timestamps shares an id", async () => {
    const { slack, inbox, top, acknowledged } = await connected();
    for (const _ of [1, 2]) slack.say(top, "once", { raw: { client_msg_id: "same" } });
    await acknowledged();
    expect([inbox.arrivals.length, inbox.messages.length]).toEqual([2, 1]);
  });

  test("each top-level DM opens a thread, and a reply joins it", async () => {
    const { slack, hear } = await connected();
    const dm = slack.dmOf(slack.people.member);
    const [first, second] = [await hear("one", {}, dm), await hear("two", {}, dm)];
    const reply = await hear("more", {}, { ...dm, thread: first.id });
    expect(second.arrival).toMatchObject({ opensThread: true, place: { direct: true, thread: second.id } });
    expect(reply.arrival).toMatchObject({ opensThread: false, mention: false, place: first.arrival.place });
  });

  test("edits, previews, notices and the bot's own messages are acknowledged and go no further", async () => {
    const { slack, inbox, platform, channel, top, acknowledged } = await connected();
    const said = slack.say(top, "old", { mention: true, offline: true });
    const stored = slack.workspace.get(channel, said.id);
    slack.changed(stored);
    slack.event({ ...stored, type: "app_mention", edited: { ts: "1.0" } });
    slack.say(top, "joined", { raw: { subtype: "channel_join" } });
    slack.event({ type: "message", subtype: "message_deleted", channel, ts: "2.0" });
    slack.event({ type: "reaction_added" });
    const id = await platform.post({ ...top, thread: said.thread }, { text: "Mine" }, "m1");
    await platform.edit(top, id, { text: "Still mine" }, "m1");
    await acknowledged();
    expect(inbox.arrivals).toEqual([]);
  });

  test("an upload without text and a reply also sent to the channel arrive", async () => {
    const { hear, openThread } = await connected();
    const upload = await hear("", { files: [{ name: "a.csv", type: "text/csv", data: "a,b" }] });
    expect(upload).toMatchObject({ text: "", files: [{ name: "a.csv", type: "text/csv", bytes: 3 }] });
    const broadcast = await hear("all", { raw: { subtype: "thread_broadcast" } }, openThread());
    expect(broadcast.arrival.opensThread).toBe(false);
  });

  test("an event is acknowledged only once stored, and its retry is taken", async () => {
    const { slack, inbox, top, log, acknowledged } = await connected();
    const { receive } = inbox;
    inbox.receive = () => Promise.reject(new Error("disk full"));
    slack.say(top, "keep this");
    await until("the failure", () => log.lines.some((line) => line.problem === "disk full"));
    expect(slack.delivery.unacknowledged.size).toBe(1);
    inbox.receive = receive;
    slack.dropConnections();
    await acknowledged();
    expect(inbox.messages).toMatchObject([{ text: "keep this" }]);
  });

  test("messages reach the inbox in order, before any lookup", async () => {
    const { slack, inbox, top, channel, calls, acknowledged } = await connected();
    inbox.receive = async (arrival) => void inbox.arrivals.push(arrival);
    const ids = Array.from({ length: 50 }, (_, n) => `${channel}:${slack.say(top, `${n}`).id}`);
    await acknowledged();
    expect(inbox.arrivals.map((arrival) => arrival.ids[0])).toEqual(ids);
    expect(calls("users.info")).toEqual([]);
  });
});

describe("markup", () => {
  test.each([
    ["<@U0BOT0001>: ask <@U0COLLEAG> now", "ask @colleague now", false],
    ["thanks <@U0BOT0001>", "thanks", false],
    ["is <@U0BOT0001> up?", "is @threadling up?", false],
    ["<@U0COLLEAG> good catch", "@colleague good catch", true],
    ["<!subteam^S1|@oncall> and <!here>, <@U0NOBODY1>", "@oncall and @here, @U0NOBODY1", true],
    ["in <#C1|ops>, <#C0ABC|> and <#G0SECRET>", "in #ops, #c0abc and #G0SECRET", false],
    ["<http://a.test|a.test> <https://a.test/?x=1&amp;y=2>", "a.test https://a.test/?x=1&y=2", false],
    ["<https://a.test|the docs> <mailto:a@b.test|a@b.test>", "[the docs](https://a.test) a@b.test", false],
    ["by <!date^1^{date}|1 January>", "by 1 January", false],
    ["&lt;@U0BOT0001&gt; &amp;lt;", "<@U0BOT0001> &lt;", false],
  ])("%s", async (wire, text, tagsOther) => {
    const { hear } = await connected();
    expect(await hear("", { raw: { text: wire } })).toMatchObject({ text, tagsOther });
  });

  test("an e-mail comes with its sender and subject", async () => {
    const { hear } = await connected();
    const from = [{ name: "Billing", address: "billing@example.com" }];
    const files = [{ id: "F1", name: "mail", url_private: "http://127.0.0.1:9/mail", subject: "Q1 <late>", from }];
    const { quotes } = await hear("", { raw: { files } });
    expect(quotes).toEqual([{ kind: "forward", text: "From: Billing (billing@example.com)\nSubject: Q1 <late>" }]);
  });

  test("a forward is quoted, with its files", async () => {
    const { slack, hear } = await connected();
    const files = [slack.workspace.addFile(slack.origin, { name: "log.txt", data: "x" })];
    const message_blocks = [{ message: { blocks: [richText({ type: "text", text: "it broke" })] } }];
    const attachments = [{ is_share: true, author_name: "colleague", text: "it broke", message_blocks, files }];
    expect(await hear("", { raw: { attachments } })).toMatchObject({
      text: "",
      quotes: [{ kind: "forward", author: "colleague", text: "it broke" }],
      files: [{ name: "log.txt" }],
    });
  });

  test("a pasted table is quoted, and the composer's copy of the text is not", async () => {
    const { hear } = await connected();
    const cell = (text) => ({ type: "raw_text", text });
    const rows = [
      [cell("a<b"), cell("who")],
      [{ type: "raw_number", value: 2 }, richText({ type: "user", user_id: "U0ADMIN01" })],
    ];
    const blocks = [richText({ type: "text", text: "sum this" }), { type: "table", rows }];
    expect(await hear("sum this", { raw: { blocks } })).toMatchObject({
      quotes: [{ kind: "embed", text: "| a<b | who |\n| 2 | @admin |" }],
    });
  });

  test("another bot's alert has its name, blocks and attachments", async () => {
    const { slack, hear } = await connected();
    const mrkdwn = (text) => ({ type: "mrkdwn", text });
    const blocks = [{ type: "section", text: mrkdwn("Disk &gt; 98%"), fields: [mrkdwn("*host* db1")] }];
    const alert = { title: "Volume", body: "full" };
    expect(await hear("", { as: slack.people.otherBot, alert, raw: { blocks } })).toMatchObject({
      author: { name: "otherBot", standing: "bot" },
      quotes: [
        { kind: "embed", text: "Disk > 98%\n*host* db1" },
        { kind: "embed", text: "Volume\nfull" },
      ],
    });
    const hook = { subtype: "bot_message", user: undefined, bot_id: "B0HOOK" };
    expect((await hear("a", { raw: { ...hook, username: "CI" } })).author).toMatchObject({
      name: "CI",
      standing: "bot",
    });
    expect((await hear("b", { raw: hook })).author).toMatchObject({ id: "B0HOOK", name: "otherBot" });
    const throughApp = { bot_id: "B0RELAY", app_id: "A0RELAY", bot_profile: { name: "Relay" } };
    expect((await hear("c", { raw: throughApp })).author).toMatchObject({ name: "member", standing: "member" });
    const elements = [
      { type: "text", text: "ship " },
      { type: "text", text: "now", style: { bold: true } },
    ];
    const copy = { type: "rich_text", elements: [{ type: "rich_text_section", elements }] };
    const footer = { type: "context", elements: [{ type: "mrkdwn", text: "Sent using Relay" }] };
    expect(
      (await hear("ship *now*", { raw: { ...throughApp, text: "ship *now*", blocks: [copy] } })).quotes,
    ).toBeUndefined();
    expect((await hear("ship now", { raw: { ...throughApp, blocks: [copy, footer] } })).quotes).toEqual([
      { kind: "embed", text: "Sent using Relay" },
    ]);
    for (const fields of [{ user: "U0OTHERBT" }, { user: "U0UNKNOWN" }, { subtype: "bot_message" }])
      expect((await hear("d", { raw: { ...throughApp, ...fields } })).author.standing).toBe("bot");
  });

  test("a file that comes as a stub is looked up", async () => {
    const { slack, platform, hear } = await connected();
    const { id } = slack.workspace.addFile(slack.origin, { name: "shared.txt", data: "abc" });
    const stubs = [id, "F0GONE"].map((file) => ({ id: file, file_access: "check_file_info" }));
    const { files } = await hear("", { raw: { files: stubs } });
    expect(String(await platform.download(files[0]))).toBe("abc");
    await expect(platform.download(files[1])).rejects.toThrow(/no access/);
  });
});

describe("people", () => {
  test("standing", async () => {
    const { slack, platform, top } = await setUp();
    const { users } = slack.workspace;
    users.set("U0LEFT", { ...users.get(slack.people.member), deleted: true });
    users.set("W0GRID", { team_id: "T0SIBLING", enterprise_user: { teams: ["T0SIBLING", "T0HOME001"] } });
    const ids = [slack.guest, slack.people.outsider, slack.people.otherBot, "U0LEFT", "U0UNKNOWN", "W0GRID"];
    const people = await Promise.all(ids.map((id) => platform.person(top, id)));
    expect(people.map((person) => person.standing)).toEqual([
      "guest",
      "guest",
      "bot",
      "outsider",
      "outsider",
      "member",
    ]);
  });

  test("a burst shares one lookup, and a known person's turn takes three calls, none before the model", async () => {
    const { slack, platform, calls, hear } = await connected();
    await Promise.all([1, 2, 3].map((n) => hear(`${n}`, { mention: true })));
    expect([calls("users.info").length, calls("conversations.info").length]).toEqual([1, 0]);
    slack.calls.length = 0;
    const { arrival } = await hear("again", { mention: true });
    await platform.describe(arrival.place, { known: true });
    expect(slack.calls).toEqual([]);
    await platform.status.set(arrival.place, "working");
    await platform.post(arrival.place, { text: "Done." }, "m1");
    await platform.status.set(arrival.place, "idle");
    expect(slack.calls).toHaveLength(3);
  });

  test("a channel that the bot joins, or that is renamed, is known before anyone asks", async () => {
    const { slack, platform, top } = await connected();
    for (const subtype of ["channel_join", "channel_name"]) {
      slack.describe(top.channel, { name: subtype });
      slack.event({ type: "message", subtype, channel: top.channel, user: slack.people.member, ts: "1.000001" });
      await until(subtype, async () => (await platform.describe(top, { known: true })).name === subtype);
    }
    expect(slack.calls.filter(({ method }) => method === "conversations.info")).toHaveLength(2);
  });

  test("user groups from the settings are resolved, and a recheck sees a change within seconds", async () => {
    const { slack, platform, top, calls, hear } = await connected({
      groups: ["S0ONCALL", "S0GONE", "U0MEMBER1", "1234"],
    });
    const { member } = slack.people;
    slack.workspace.groups.set("S0ONCALL", [member]);
    expect((await hear("hi")).author.groups).toEqual(["S0ONCALL"]);
    expect(calls("usergroups.users.list")).toHaveLength(2);
    slack.workspace.groups.set("S0ONCALL", []);
    slack.workspace.users.get(member).deleted = true;
    skipTime(6000);
    expect(await platform.person(top, member)).toMatchObject({ groups: [], standing: "outsider" });
  });

  test("a lookup is repeated after a passing fault", async () => {
    const { slack, platform, top } = await setUp();
    const faults = ["server-error"];
    slack.callFault = (method) => (method === "users.info" ? faults.pop() : undefined);
    expect([(await platform.person(top, slack.people.member)).standing, faults]).toEqual(["member", []]);
  });

  test("a failed lookup is neither a verdict nor kept", async () => {
    const { slack, platform, top } = await setUp();
    slack.callFault = (method) => (method === "users.info" ? "server-error" : undefined);
    await expect(platform.person(top, slack.people.member)).rejects.toThrow(/users.info/);
    slack.callFault = () => undefined;
    expect((await platform.person(top, slack.people.member)).standing).toBe("member");
  });
});

test("Slack's own notices come from a bot", async () => {
  const { slack, hear } = await connected();
  const notice = await hear("You were added", { as: "USLACK" }, slack.dmOf(slack.people.member));
  expect(notice.author.standing).toBe("bot");
});
