// Large, endless and poisonous inputs: the bot stays up, keeps to its limits, and tells the thread.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { LAST_ATTEMPT } from "../../src/bot/turn/give-up.ts";
import { tool } from "../../src/index.ts";
import { LIMITS, MB } from "../../src/lib/limits.ts";
import { channelWorkspace } from "../../src/store/place.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const onSlack = teamTest("slack");
const rows = (team, table) => inStore(team, (db) => db.selectFrom(table).selectAll().execute());
const setAttempts = (team, attempts) =>
  inStore(team, (db) => db.updateTable("threads").set({ stalled_turns: attempts, due_at: Date.now() }).execute());
const uploads = (thread) => thread.messages.flatMap(({ files }) => files ?? []);

onBothPlatforms((test, platform) => {
  test("stop ends an answer that is being posted in parts", async ({ team }) => {
    const parts = Array.from({ length: 100 }, (_, n) => `Part ${n}. ${"word ".repeat(360)}`);
    team.model.script = () => says(parts.join("\n\n"), { chunk: 200_000 });
    await team.start();
    team.chat.roundTripMs = 300;
    const thread = team.mention("write it all");
    await thread.shows("Part 1.");
    thread.reply("stop", { as: team.people.colleague });
    await thread.shows("Stopped by colleague. The rest was not posted.");
    await atRest(team);
    expect(thread.text).not.toContain("Part 99.");
    expect((await rows(team, "outbox")).filter(({ state }) => state !== "sent")).toEqual([]);
  });

  test("an answer past the limit is posted as its start and a file", async ({ team }) => {
    const answer = `Begins. ${"word ".repeat(LIMITS.answerChars / 5)}Ends.`;
    team.model.script = () => says(answer, { chunk: 200_000 });
    await team.start();
    const thread = team.mention("write it all");
    await thread.shows(/Begins.*answer\.md/s);
    await atRest(team);
    expect(uploads(thread).map(({ data }) => String(data) === answer)).toEqual([true]);
    expect(await rows(team, "blobs")).toEqual([]);
  });

  test("a file that holds a secret is not uploaded, in whichever encoding", async ({ team }) => {
    const folder = channelWorkspace(team.env.DATA_DIR, { platform, channel: team.chat.channels[0] });
    mkdirSync(folder, { recursive: true });
    const files = {
      "a.log": "key=the-model-key",
      "b.txt": Buffer.from("the-model-key", "utf16le").swap16(),
      "c.txt": "fine",
    };
    for (const [name, data] of Object.entries(files)) writeFileSync(join(folder, name), data);
    const sharing = uses(...Object.keys(files).map((path) => ["share_file", { path }]));
    team.model.script = ({ results }) => (results.length ? says("Shared.") : sharing);
    await team.start();
    const thread = team.mention("share them");
    await thread.shows("Shared.");
    await atRest(team);
    expect(uploads(thread).map(({ name }) => name)).toEqual(["c.txt"]);
    expect(team.model.requests[1].results.map((text) => text.includes("withheld"))).toEqual([true, true, false]);
  });

  test("a task waits for a server that is starting, shows that, and the prompt keeps nothing of it", async ({
    team,
  }) => {
    const ready = tool({ name: "ready", description: "Ready.", run: () => "" });
    let kit = { tools: [], starting: true, problems: ["crm is still starting."] };
    await team.start({}, { plugins: [{ name: "crm", tools: () => kit }] });
    const thread = team.mention("look it up");
    await thread.shows("crm is still starting");
    expect(team.model.requests).toEqual([]);
    kit = { tools: [], problems: ["crm is down."] };
    await thread.shows("Nothing is scripted.");
    kit = { tools: [ready] };
    thread.reply("again");
    await until("the second request", () => team.model.requests[1]);
    expect(team.model.requests.map(({ text }) => text.match(/crm is [^<]*/)?.[0])).toEqual(["crm is down.", undefined]);
    expect([team.model.requests[1].tools.includes("ready"), thread.text.includes("starting")]).toEqual([true, false]);
  });
});

onSlack("large texts and pictures stay out of the history, and a request has the newest pictures", async ({ team }) => {
  const photo = (n) => ({ name: `${n}.raw`, data: Buffer.alloc(4 * MB, n) });
  const readFile = async ({ name, data }) =>
    name.endsWith(".raw") ? { text: "raw", picture: { type: "image/png", data } } : undefined;
  const log = { name: "app.log", data: `${"é line\n".repeat(300_000)}the needle` };
  team.model.script = ({ text, results }) =>
    results.length ? says("Read.") : uses(["read_more", { id: /id \\?"(\w+)/.exec(text)[1], search: "NEEDLE" }]);
  await team.start({ vision: true }, { plugins: [{ name: "raw", readFile }] });
  await team.mention("read", { files: [log, ...[1, 2, 3, 4, 5].map(photo)] }).shows("Read.");
  const { body, results } = team.model.requests[1];
  const sent = body.messages[1].content.flatMap(({ image_url }) => image_url?.url.split(",")[1].slice(0, 4) ?? []);
  expect(sent.map((base64) => Buffer.from(base64, "base64")[0])).toEqual([3, 4, 5]);
  expect(body.messages[1].content[0].text).toContain("2 of its pictures are left out");
  expect(results[0]).toMatch(/^\[offset 2099854\].*the needle\n$/s);
  expect(Math.max(...(await rows(team, "history")).map(({ data }) => data.length))).toBeLessThan(40_000);
});

onSlack("the rest of a read's result can be read before it is committed, and its entry names it", async ({ team }) => {
  const long = tool({ name: "long", description: "l", readOnly: true, run: () => `${"x".repeat(30_000)} the end` });
  team.model.script = ({ results: [cut, rest] }) => {
    if (!cut) return uses(["long", {}]);
    return rest ? says(`Found ${rest}.`) : uses(["read_more", { id: /id "(\w+)"/.exec(cut)[1], offset: 30_001 }]);
  };
  await team.start({}, { plugins: [{ name: "long", tools: [long] }] });
  await team.mention("read").shows("Found the end.");
  const result = (await rows(team, "history")).find(({ kind }) => kind === "result");
  expect((await rows(team, "blobs")).map(({ id }) => id)).toEqual([JSON.parse(result.data).kept]);
});

onSlack("context waits in the inbox, of which a request reads the newest", async ({ team }) => {
  await team.start();
  const thread = team.mention("hello");
  await thread.shows("Nothing is scripted.");
  for (let n = 0; n < 230; n++) thread.reply(`chatter ${n}.`, { as: team.people.colleague });
  await until("the last to be stored", async () => (await rows(team, "inbox")).at(-1)?.data.includes("chatter 229."));
  expect([(await rows(team, "inbox")).length, (await rows(team, "history")).length]).toEqual([200, 3]);
  thread.reply("what did I miss?");
  const { text } = await until("the request", () => team.model.requests[1]);
  expect(text).toMatch(/oldest are left out.*chatter 30\..*chatter 229\..*what did I miss/s);
  expect(text).not.toContain("chatter 29.");
});

onSlack("a compaction ends when the budget does", async ({ team }) => {
  team.model.script = ({ tools }) => says("Noted.", { usage: { input: tools.length ? 1 : 600, output: 0 } });
  await team.start({ contextTokens: 3000, limits: { dailyTokens: 1000 } });
  await team.mention("word ".repeat(7000)).shows("budget for the whole bot");
  expect(team.model.requests.map(({ tools }) => tools.length)).toEqual([0, 0]);
});

onSlack("a task that dies before it begins is given up, and Retry goes on without its files", async ({ team }) => {
  await team.start({ limits: { concurrentRuns: 1 } });
  team.model.script = ({ text }) => says("Answered.", { delayMs: text.includes("busy") ? 60_000 : 0 });
  team.mention("busy");
  await until("the slot to be taken", () => team.model.requests.length);
  const thread = team.mention("read this", { files: [{ name: "poison.txt", data: "deadly" }] });
  await until("it to be stored", async () => (await rows(team, "inbox")).length);
  await team.stop();
  await setAttempts(team, LIMITS.attempts);
  await team.start();
  await thread.shows("keeps failing");
  await thread.press("Retry");
  await thread.shows("Answered.");
  expect(team.model.requests.at(-1).text).toMatch(/read this.*It was not fetched/s);
});

onSlack("a turn that stores nothing before it reads a file keeps the count of turns that died", async ({ team }) => {
  team.model.script = () => says("Too late.", { delayMs: 60_000 });
  await team.start();
  const thread = team.mention("go");
  await until("the task to be stored", async () => (await rows(team, "history")).length);
  await until("the model to be asked", () => team.model.requests.length);
  thread.mention("read this too", { files: [{ name: "poison.txt", data: "deadly" }] });
  await until("the message to be stored", async () => (await rows(team, "inbox")).length);
  await team.stop();
  await setAttempts(team, 3);

  // If this file killed the process, the next turn would go on from the count that is stored now.
  const readFile = async () => ({ text: `stalled turns: ${(await rows(team, "threads"))[0].stalled_turns}` });
  team.model.script = ({ text }) => says(/stalled turns: \d+/.exec(text)[0]);
  await team.start({}, { plugins: [{ name: "counter", readFile }] });
  await thread.shows("stalled turns");
  expect(thread.text).toBe("stalled turns: 4");
});

onSlack("an error in each turn counts, and a wait that cannot be resumed ends with Retry", async ({ team }) => {
  team.model.script = () => uses(["ask_question", { question: "Which?", options: ["This"] }]);
  await team.start();
  const thread = team.mention("go");
  await thread.withButton("This");
  await atRest(team);
  const damaged = JSON.stringify({ type: "option", option: null, by: { id: team.people.member, name: "member" } });
  await inStore(team, (db) => db.updateTable("waits").set({ answer: damaged }).execute());
  await setAttempts(team, LIMITS.attempts - 4);
  await thread.shows(/Closed.*keeps failing/s);
  const failures = team.log.lines.filter(({ message }) => message.includes("turn failed"));
  expect(failures).toMatchObject([{ stack: expect.stringContaining("question.ts") }]);
});

onSlack("a history that cannot be read is put aside, and the thread works again", async ({ team }) => {
  await team.start();
  const thread = team.mention("hello");
  await thread.shows("Nothing is scripted.");
  await atRest(team);
  await inStore(team, (db) => db.updateTable("history").set({ data: "{" }).execute());
  await setAttempts(team, LAST_ATTEMPT - 1);
  await thread.shows("put this conversation");
  team.model.script = () => says("Afresh.");
  thread.reply("hello again");
  await thread.shows("Afresh.");
});
