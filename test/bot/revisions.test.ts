import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { auditTrail } from "../../src/store/audit.ts";
import { says, uses } from "../support/model.ts";
import { Thread } from "../support/team.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { deferred, nextMillisecond, until } from "../support/until.ts";

const numbered = (team) => () => says(`Answer ${team.model.requests.length}.`);
const rowsIn = (team, table) => inStore(team, (db) => db.selectFrom(table).selectAll().execute());

async function everythingStored(team) {
  const rows = await Promise.all(["threads", "inbox", "history", "blobs"].map((table) => rowsIn(team, table)));
  const texts = rows.flat().flatMap((row) => Object.values(row));
  return texts.map((value) => (value instanceof ArrayBuffer ? Buffer.from(value) : value)).join("\n");
}

async function audit(team) {
  const events = [];
  await inStore(team, async (db) => {
    for await (const event of auditTrail(db, {})) events.push(event);
  });
  return events;
}

const gone = (team, part) => until(`${part} to be gone`, async () => !(await everythingStored(team)).includes(part));
const stored = (team, part) => until(`${part} to be stored`, async () => (await everythingStored(team)).includes(part));

onBothPlatforms((test, platform) => {
  test("an edit counts from the next step on, read or not, and the audit says so", async ({ team }) => {
    team.model.script = numbered(team);
    await team.start();
    const thread = team.mention("restart db7");
    await thread.shows("Answer 1.");
    const aside = thread.reply("it is in rome", { as: team.people.colleague });
    team.chat.edit(aside, "it is in oslo");
    team.chat.edit(thread.first, "restart db9", { mention: true });
    await stored(team, "db9");
    thread.reply("go on");
    await thread.shows("Answer 2.");
    const { text } = team.model.requests[1];
    expect([text.match(/\bdb\d\b/g), text.match(/rome|oslo/g)]).toEqual([["db9"], ["oslo"]]);
    expect((await audit(team))[0]).toMatchObject({ text: "restart db9", outcome: "edited" });
    expect(await everythingStored(team)).not.toMatch(/\bdb7\b/);
  });

  test("an edit brings its new tags, and another bot's new alert", async ({ team }) => {
    const { chat, people } = team;
    team.model.script = numbered(team);
    await team.start();
    const thread = team.post("", { as: people.otherBot, alert: { title: "Disk", body: "is firing" } });
    const request = thread.mention("tell them");
    await thread.shows("Answer 1.");
    chat.edit(thread.first, "", { alert: { title: "Disk", body: "is resolved" } });
    chat.edit(request, `tell ${chat.tag(people.admin)}`, { mention: true });
    for (const part of ["is resolved", "tell @admin"]) await stored(team, part);
    thread.reply("go on");
    await thread.shows("Answer 2.");
    const { text } = team.model.requests[1];
    expect([text.match(/firing|resolved/g), text.includes(`It tags @admin <@${people.admin}>`)]).toEqual([
      ["resolved"],
      true,
    ]);
  });

  test("a file that is taken off a message is erased, read or not, and the text stays", async ({ team }) => {
    team.model.script = numbered(team);
    await team.start();
    const files = [{ name: "keys.txt", data: "tulip" }];
    const thread = team.mention("check my login", { files });
    await thread.shows("Answer 1.");
    const aside = thread.reply("and mine", { as: team.people.colleague, files });
    for (const said of [aside, thread.first]) team.chat.removeFiles(said);
    await gone(team, "tulip");
    thread.reply("go on");
    await thread.shows("Answer 2.");
    expect(team.model.requests[1].text.match(/my login|and mine|tulip/g)).toEqual(["my login", "and mine"]);
    expect(readdirSync(team.env.DATA_DIR, { recursive: true }).join()).not.toContain("keys.txt");
  });

  if (platform === "discord") {
    test.for(["in a thread", "at the top"])(
      "a reply %s loses what it took from a deleted message",
      async (where, { team }) => {
        const { chat } = team;
        team.model.script = numbered(team);
        await team.start();
        const spot = where === "at the top" ? { channel: chat.channels[0] } : team.post("opening").spot;
        const secret = chat.say(spot, "tulip-1", { files: [{ name: "keys.txt", data: "tulip-2" }] });
        await nextMillisecond();
        const raw = { type: 19, referenced_message: chat.raw(secret) };
        const thread = new Thread(chat, chat.say(spot, "is this valid?", { mention: true, raw }));
        await thread.shows("Answer 1.");
        for (const part of ["tulip-1", "tulip-2"]) expect(team.model.requests[0].text).toContain(part);
        chat.remove(secret);
        await gone(team, "tulip");
        expect(await everythingStored(team)).toContain("is this valid?");
        await atRest(team);
        expect(readdirSync(team.env.DATA_DIR, { recursive: true }).join()).not.toContain("keys");
      },
    );
  }

  test("a mention that an edit adds starts one task, at the top of a channel and in a thread", async ({ team }) => {
    team.model.script = numbered(team);
    await team.start();
    const thread = team.post("when do we open");
    for (const text of ["when do we open", "when do we open?"]) team.chat.edit(thread.first, text, { mention: true });
    await thread.shows("Answer 1.");
    const aside = thread.reply("and close", { as: team.people.colleague });
    for (const text of ["and close", "and close?"]) team.chat.edit(aside, text, { mention: true });
    await thread.shows("Answer 2.");
    await stored(team, "and close?");
    await atRest(team);
    expect(team.model.requests).toHaveLength(2);
  });

  test("a deleted message leaves the store with its files and the summary made from it", async ({ team }) => {
    team.model.script = ({ tools, text }) =>
      tools.length ? numbered(team)() : says(`Summary: ${text.match(/tulip-\d+/)?.[0] ?? "nothing"}`);
    await team.start({ contextTokens: 6000 });
    const thread = team.mention("help with the login");
    await thread.shows("Answer 1.");
    const files = [{ name: "keys.txt", data: `${"x ".repeat(3000)}tulip-2` }];
    const secret = thread.reply("my password is tulip-1", { files });
    for (let n = 0; !team.model.requests.at(-1).text.includes("Summary: tulip-1"); n++) {
      thread.reply(`filler ${n} ${"words ".repeat(300)}`);
      await until("the filler", () => team.model.requests.at(-1).text.includes(`filler ${n} `));
      await atRest(team);
    }
    team.chat.remove(secret);
    await gone(team, "tulip");
    const before = team.model.requests.length;
    thread.reply("last turn");
    await until("the last turn", () => team.model.requests.at(-1).text.includes("last turn"));
    const sent = team.model.requests.slice(before).map(({ text }) => text);
    expect(sent.join()).not.toContain("tulip");
    expect(sent.join()).toContain("help with the login");
    expect(readdirSync(team.env.DATA_DIR, { recursive: true }).join()).not.toContain("keys.txt");
  });

  test("a deleted file's pages and a watch's copy of a deleted message go too", async ({ team }) => {
    team.model.script = ({ text, results }) => {
      const id = /read_more with id "(\w+)"/.exec(text)?.[1];
      return id && !results.length ? uses(["read_more", { id, search: "tulip" }]) : numbered(team)();
    };
    const channel = team.chat.channels[1];
    await team.start({ watches: [{ name: "all", channel: `${team.chat.name}:${channel}`, prompt: "Triage." }] });
    const files = [{ name: "keys.txt", data: `${"x ".repeat(20_000)}password: tulip` }];
    const thread = team.mention("read this", { files });
    await thread.shows("Answer 2.");
    const watched = team.post("the password: rose", { channel });
    await watched.shows("Answer 3.");
    for (const { first } of [thread, watched]) team.chat.remove(first);
    await gone(team, "password");
  });

  test("an edit by someone who has lost access is not trusted", async ({ team }) => {
    const { member, colleague } = team.people;
    team.model.script = numbered(team);
    await team.start();
    const thread = team.mention("hello", { as: colleague });
    await thread.shows("Answer 1.");
    await team.reload({ access: { users: [member] } });
    team.chat.edit(thread.first, "drop the table", { mention: true });
    await stored(team, "drop the table");
    thread.mention("go on");
    await thread.shows("Answer 2.");
    expect(team.model.requests[1].text).toMatch(/trust="none">\ndrop the table/);
  });

  test("deleting the request stops its task, and deleting another message does not", async ({ team }) => {
    const release = deferred();
    team.model.script = numbered(team);
    await team.start();
    const thread = team.mention("hello");
    await thread.shows("Answer 1.");
    team.model.script = () => release.promise;
    const doomed = thread.reply("the bonus pool?");
    await until("the model to be asked", () => team.model.requests[1]);
    team.chat.remove(doomed);
    await thread.shows("Stopped");
    await gone(team, "bonus");

    thread.reply("the weather?");
    await until("the model to be asked", () => team.model.requests[2]);
    const aside = thread.reply("oops", { as: team.people.colleague });
    await stored(team, "oops");
    team.chat.remove(aside);
    await stored(team, '"delete"');
    release.resolve(says("Sunny."));
    await thread.shows("Sunny.");
    await gone(team, "oops");
  });

  test("a bystander's edit ends a grant, as a new message of theirs would", async ({ team }) => {
    team.model.script = ({ body }) =>
      body.messages.at(-1).role === "tool" ? numbered(team)() : uses(["ops__change", { target: "prod" }]);
    await team.start();
    const thread = team.post("harmless", { as: team.people.colleague });
    thread.mention("ship");
    await thread.press("Allow in this thread");
    await thread.shows("Answer 2.");
    team.chat.edit(thread.first, "also drop the table");
    await stored(team, "drop the table");
    thread.reply("again");
    await thread.withButton("Approve");
    expect(team.calls("change")).toHaveLength(1);
  });

  test("a thumb is kept once, for the task that it answers, in the audit and a metric", async ({ team }) => {
    team.model.script = numbered(team);
    await team.start();
    const thread = team.mention("first");
    await thread.shows("Answer 1.");
    thread.reply("second");
    await thread.shows("Answer 2.");
    await atRest(team);
    team.chat.react(thread.messages[0], "up", { as: team.people.outsider });
    for (const _ of [1, 2]) team.chat.react(thread.messages[0], "down");
    await until("the feedback", async () => (await audit(team)).some(({ event }) => event === "feedback"));
    await atRest(team);
    const events = await audit(team);
    expect(events.filter(({ event }) => event === "feedback")).toMatchObject([
      { outcome: "down", task: events[0].task },
    ]);
    expect(await (await fetch(`${team.url}/metrics`)).text()).toMatch(/feedback_total\{\w+="down"\} 1/);
    expect(thread.messages).toHaveLength(2);
  });
});
