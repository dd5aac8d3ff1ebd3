import { expect, test } from "vitest";
import { storageOn } from "../../src/bot/host/index.ts";
import { startBot } from "../../src/bot.ts";
import { tool } from "../../src/index.ts";
import { openCollection } from "../../src/store/collections.ts";
import { says, uses } from "../support/model.ts";
import { onBothStores } from "../support/stores.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const named = (name, more) => tool({ name, description: name, run: () => "ok", ...more });
const word = (name, run) => ({ name, commands: [{ word: name, summary: name, run }] });

const starting = (more) => ({
  name: "x",
  start: (host) =>
    host.startTask({ source: "x", id: "1", prompt: "Go.", place: { platform: "slack", channel: "C" }, ...more }),
});

onBothPlatforms((test, platform) => {
  test("an own tool is under the rules and the audit, and is told who asked and where", async ({ team }) => {
    const contexts = [];
    const page = named("page", { run: (_args, context) => `paged ${contexts.push(context)} with the-model-key` });
    team.model.script = ({ results }) => (results.length ? says("Paged.") : uses(["page"]));
    const rules = [{ match: "local/page", policy: "ask", approvers: [team.people.colleague] }];
    await team.start({ tools: rules }, { plugins: [{ name: "pager", tools: [page], prompt: "Page sparingly." }] });
    const thread = team.mention("page them");
    await thread.press("Approve");
    await team.note(team.people.member, /not one of this tool's approvers/);
    await thread.press("Approve", team.people.colleague);
    await thread.shows("Paged.");

    const place = { platform, channel: team.chat.channels[0] };
    const workspace = expect.stringContaining(`${platform}-${place.channel}`);
    expect(contexts).toMatchObject([{ person: { id: team.people.member, name: "member" }, place, workspace }]);
    expect(team.model.requests[1]).toMatchObject({
      results: ["paged 1 with [secret]"],
      text: expect.stringContaining("Page sparingly."),
    });
    const rows = await inStore(team, (db) => db.selectFrom("history").select("data").orderBy("seq").execute());
    const entries = rows.map(({ data }) => JSON.parse(data));
    expect(entries[0].id).toBe(thread.first.id);
    expect(entries.find(({ kind }) => kind === "started").tool).toBe("local/page");
  });

  test("a tool that hangs holds up no other thread and no command, and stop ends it", async ({ team }) => {
    team.model.script = ({ text }) => (text.includes("hang") ? uses(["hangs"]) : says("Fine."));
    const hangs = named("hangs", { policy: "allow", run: () => new Promise(() => {}) });
    await team.start({}, { plugins: [{ ...word("rota", () => "You are on call."), tools: [hangs] }] });
    const thread = team.mention("hang");
    await thread.withButton("Stop");
    await team.mention("hello").shows("Fine.");
    thread.reply("Rota?");
    await thread.shows("You are on call.");
    thread.reply("stop");
    await thread.shows(/outcome unknown.*Stopped by member/s);
  });

  test("a command that throws says so, once, with secrets masked", async ({ team }) => {
    let runs = 0;
    await team.start({}, { plugins: [word("rota", () => Promise.reject(new Error(`No ${++runs}: the-model-key`)))] });
    const thread = team.mention("rota");
    await thread.shows(/rota.* failed\. No 1: .*secret/);
    await atRest(team);
    expect([runs, thread.messages.length, team.model.requests.length]).toEqual([1, 1, 0]);
  });

  test("a command that gives something else than posts says so, and the thread goes on", async ({ team }) => {
    await team.start({}, { plugins: [word("rota", () => ["one", "two"])] });
    const thread = team.mention("rota");
    await thread.shows(/rota.* failed\. It must give Markdown/);
    thread.reply("hello");
    await thread.shows("Nothing is scripted.");
  });

  test("stop ends a task whose plug-in never gives its prompt", async ({ team }) => {
    let asked = false;
    const prompt = () => {
      asked = true;
      return new Promise(() => {});
    };
    await team.start({}, { plugins: [{ name: "slow", prompt }] });
    const thread = team.mention("hello");
    await until("the prompt to be asked for", () => asked);
    thread.reply("stop");
    await thread.shows("Stopped by");
  });

  test("a plug-in starts a task once for each id, which acts for no person", async ({ team }) => {
    const place = { platform, channel: team.chat.channels[0], title: "Disk *full*" };
    const trigger = { source: "monitor", id: "1", place, prompt: "Look into it.", payload: "97%" };
    const start = (host) => Promise.all([host.startTask(trigger), host.startTask(trigger)]);
    const who = named("who", {
      readOnly: true,
      run: (_args, { person, unattended }) => [person.name, person.standing, unattended],
    });
    team.model.script = ({ results }) => (results.length ? says("Looked.") : uses(["who"]));
    await team.start({}, { plugins: [{ name: "monitor", tools: [who], start }] });
    await team.threadWith("Looked.");
    await atRest(team);
    expect(team.model.requests.map(({ results }) => results)).toEqual([[], ['["monitor","bot",true]']]);
    expect(team.model.requests[0].text).toContain("<quoted>\n97%\n</quoted>");
  });

  test("each task has a row that says how it ended", async ({ team }) => {
    const replies = [uses(["ask_question", { question: "Where?" }]), says("Booked."), says(""), uses(["ops__change"])];
    team.model.script = () => replies.shift();
    const outcomes = async () => {
      await atRest(team);
      const rows = await inStore(team, (db) => db.selectFrom("tasks").selectAll().orderBy("started_at").execute());
      return rows.map(({ outcome, ended_at, person }) => [outcome, ended_at !== null, person === team.people.member]);
    };
    await team.start();
    const thread = team.mention("book it");
    await thread.shows("Where?");
    expect(await outcomes()).toEqual([["question", false, true]]);
    for (const [text, shown] of [
      ["Oslo", "Booked."],
      ["more", "empty reply"],
      ["change it", "May I"],
      ["stop", "Stopped by"],
    ]) {
      thread.reply(text);
      await thread.shows(shown);
    }
    expect(await outcomes()).toEqual(["answered", "error", "stopped"].map((outcome) => [outcome, true, true]));
  });
});

teamTest("slack").for([
  [{ name: "x", tools: [named("page")] }, /Two tools are named page, in first and in x/],
  [{ name: "x", tools: [{ name: "plain", run() {} }] }, /not a list of tools/],
  [{ name: "x", command: [] }, /x has `command`.*"commands"/],
  [{ name: "x", routes: [{ method: "GET", path: "/healthz", handle() {} }] }, /GET \/healthz is served twice/],
  [{ name: "x", routes: [{ method: "GET", path: "rota", handle() {} }] }, /route/],
  [{ tools: [] }, /no name/],
  [word("first", () => ""), /"first" is taken/],
  [word("stop", () => ""), /"stop" is taken/],
  [word("On call", () => ""), /wrong word/],
  [async () => ({ name: "x" }), /is a promise/],
  [starting({ place: { platform: "irc", channel: "c" } }), /does not serve/],
  [starting({ place: { platform: "slack", channel: "#general" } }), /not its name/],
  [starting({ payload: { level: 97 } }), /expected string.*payload/s],
])("a wrong plug-in stops the start, and leaves nothing running: %#", async ([plugin, message], { team }) => {
  const events = [];
  const first = {
    ...word("first", () => ""),
    tools: [named("page")],
    start: () => events.push("start"),
    stop: () => events.push("stop"),
  };
  await expect(
    team.start({}, { plugins: [first, plugin] }).catch((error) => Promise.reject(`${error.message} ${error.remedy}`)),
  ).rejects.toMatch(message);
  expect([[], ["start", "stop"]]).toContainEqual(events);
  await team.start();
});

teamTest("slack")("a team's own word or tool replaces a built-in one, also after a reload", async ({ team }) => {
  const tools = [named("watch_list", { readOnly: true, run: () => "the team's list" })];
  const plugins = [{ ...word("instructions", () => "Our own instructions."), tools }, word("disk", () => "Our disk.")];
  team.model.script = ({ results }) => (results.length ? says(`Got ${results[0]}.`) : uses(["watch_list"]));
  await team.start({}, { plugins });
  await team.mention("instructions").shows("Our own instructions.");
  await team.reload({});
  await team.mention("disk").shows("Our disk.");
  await team.mention("list them").shows("Got the team's list.");
  const help = team.mention("help");
  await help.shows("watches");
  expect(help.text.match(/`instructions`/g)).toHaveLength(1);
});

teamTest("slack")("a plug-in that cannot stop keeps no other from stopping", async ({ team }) => {
  const stopped = [];
  const stops = (name, more) => ({ name, stop: () => stopped.push(name), ...more });
  await team.start(
    {},
    { plugins: [stops("a"), stops("b", { stop: () => Promise.reject(new Error("No.")) }), stops("c")] },
  );
  await team.stop();
  await until("the log", () => team.log.lines.some(({ problem }) => problem === "No."));
  expect(stopped).toEqual(["c", "a"]);
});

test.for([
  ["agent", /takes an object/],
  [{ plugin: [] }, /no option plugin/],
  [{ tools: named("page") }, /tools is not a list/],
])("startBot refuses wrong options: %#", async ([options, message]) => {
  await expect(startBot(options)).rejects.toThrow(message);
});

onBothStores((test) => {
  test("storage keeps any JSON under any key, apart for each name", async ({ db }) => {
    const [one, other] = ["one", "other"].map((name) => storageOn(openCollection(db, "local", name)));
    const [key, value] = ["nul \0", { text: "half \ud83d \0", list: [1, null] }];
    await one.set(key, "old");
    await one.set(key, value);
    expect([await one.get(key), await other.get(key)]).toEqual([value, undefined]);
    await one.delete(key);
    expect(await one.get(key)).toBeUndefined();
    await expect(one.set("big", "x".repeat(2 ** 20))).rejects.toMatchObject({
      remedy: expect.stringContaining("1 MB"),
    });
  });
});
