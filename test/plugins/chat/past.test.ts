// The platform's own search would hide a fault of the store's, so most of these take the messages out of its reach.
import { expect } from "vitest";
import { pastOf } from "../../../src/bot/host/past.ts";
import { replaceEntry } from "../../../src/store/history.ts";
import { indexPast } from "../../../src/store/past/indexing.ts";
import { asked, filesHolding, person, replied, seed, threadling } from "../../cli/data/harness.ts";
import { says, uses } from "../../support/model.ts";
import { onBothStores } from "../../support/stores.ts";
import { atRest, inStore, onBothPlatforms } from "../../support/team-test.ts";
import { until } from "../../support/until.ts";
import { call } from "../harness.ts";
import { messagesIn } from "./harness.ts";

const [ADA, BOB] = [person("U0ADA"), person("U0BOB")];
const here = { platform: "slack", channel: "C1", thread: "0" };
const searchIn = (db, query) => pastOf(db, []).search({ here, places: [here], words: [], limit: 30, ...query });
const textsIn = async (db, query) => (await searchIn(db, query)).hits.map(({ text }) => text);

onBothStores((test) => {
  test("only what people typed and what the bot answered is a hit", async ({ db }) => {
    const complete = (id, summary) => replied("", [{ id, name: "task_complete", args: { summary } }]);
    const result = (callId, outcome) => ({ kind: "result", callId, outcome, text: "walnut result" });
    await seed(db, "slack:C1:1", [
      asked(ADA, "walnut request"),
      asked(BOB, "walnut context", { request: false }),
      asked(BOB, "walnut button", { pressed: true }),
      asked(BOB, "walnut schedule", { configured: true }),
      replied("walnut between calls", [{ id: "a", name: "lookup", args: {} }]),
      result("a", "ok"),
      complete("b", "walnut never posted"),
      result("b", "not-run"),
      { kind: "ended", said: "walnut error", error: { code: "x", message: "x" } },
      replied("walnut aside", [], { aside: true }),
      replied("Walnuts answer"),
      complete("c", "walnut summary"),
      result("c", "ok"),
      { kind: "ended", said: "walnut summary" },
    ]);
    await seed(db, "slack:C1:2", [asked(ADA, "walnut sub-task")]);
    await db.updateTable("threads").set({ address: null }).where("id", "=", "slack:C1:2").execute();
    await seed(db, "slack:C1:4", [asked(ADA, "walnut prompt of her own schedule")]);
    await db.updateTable("tasks").set({ source: "schedule" }).where("thread", "=", "slack:C1:4").execute();
    await seed(db, "discord:C1:3", [asked(ADA, "walnut on another platform")]);
    expect(await textsIn(db, { words: ["walnut"] })).toEqual(["walnut summary", "Walnuts answer", "walnut request"]);
  });

  test("hits go by author and time, and page without loss", async ({ db }) => {
    for (let n = 1; n <= 70; n++)
      await seed(db, `slack:C1:${n}`, [asked(n % 2 ? ADA : BOB, `asked ${n}`), replied(`answered ${n}`)], { at: n });
    expect(await textsIn(db, { from: ADA.id, since: 3, before: 7 })).toEqual(["asked 5", "asked 3"]);
    const seen = new Set();
    for (let before = 100; before; ) {
      const page = await searchIn(db, { before, limit: 25 });
      for (const { text } of page.hits) seen.add(text);
      before = page.before;
    }
    expect(seen.size).toBe(140);
  });

  test("of the asking thread, only what its model no longer sees is a hit", async ({ db }) => {
    await seed(db, "slack:C1:0", [asked(ADA, "walnut then"), asked(ADA, "walnut now")], { from: 1 });
    expect(await textsIn(db, { words: ["walnut"] })).toEqual(["walnut then"]);
  });

  test("an answer that was made from something private stays private", async ({ db }) => {
    await seed(db, "slack:C1:1", [replied("walnut")]);
    const session = JSON.stringify({ from: 0, agent: { sources: [{ private: true, at: 0 }] }, grants: [] });
    await db.updateTable("threads").set({ session }).execute();
    expect((await searchIn(db, {})).hits[0].sources).toMatchObject([{ private: true, seen: { thread: "slack:C1:1" } }]);
  });

  test("replicas index each entry once, and a rewritten or removed one leaves the index", async ({ db }) => {
    for (let n = 1; n <= 60; n++) await seed(db, `slack:C1:${n}`, [asked(ADA, "walnut"), replied("oak")]);
    expect(await indexPast(db, -1)).toBe(false);
    await Promise.all([indexPast(db, 60_000), indexPast(db, 60_000), indexPast(db, 60_000)]);
    const words = async () => (await db.selectFrom("passages").select("words").execute()).map(({ words }) => words);
    expect(await words()).toHaveLength(120);
    await db.deleteFrom("threads").where("id", "!=", "slack:C1:1").execute();
    await replaceEntry(db, "slack:C1:1", 0, asked(ADA, "birch"));
    expect(await words()).toEqual(["oak"]);
    expect(await textsIn(db, { words: ["birch"] })).toEqual(["birch"]);
  });
});

const servers = [{ builtin: "chat" }];
const SECRET = "the vault code is tulip-9931";

function blindPlatformSearch({ chat }) {
  if (chat.name === "slack") chat.hiddenBefore = Date.now() + 3_600_000;
  else chat.searchable = false;
}

async function ask(team, request, answer, options?) {
  team.model.script = () => says(answer);
  const thread = team.mention(request, options);
  await thread.shows(answer);
  await atRest(team);
  return thread;
}

const search = async (team, args) => messagesIn({ text: await call(team, "chat__search", args) });
const stored = (team) =>
  inStore(team, async (db) =>
    JSON.stringify([
      await db.selectFrom("history").select("data").execute(),
      await db.selectFrom("passages").select("words").execute(),
    ]),
  );

onBothPlatforms((test) => {
  test("a request and its answer are found once each, with the links that the platform gives", async ({ team }) => {
    await team.start({ servers });
    await ask(team, "how do we rotate the walnut certificate?", "Run the walnut job.");
    const live = await search(team, { query: "walnut" });
    expect(live.map(({ text }) => text)).toEqual(["Run the walnut job.", "how do we rotate the walnut certificate?"]);
    blindPlatformSearch(team);
    expect(await search(team, { query: "walnut" })).toMatchObject([
      { from: "you (the assistant)", text: live[0].text, link: live[0].link },
      { from: `member (${team.people.member})`, text: live[1].text, link: live[1].link },
    ]);
  });

  test("an edit and a deletion reach the index, and the results that showed the text", async ({ team }) => {
    await team.start({ servers });
    const thread = await ask(team, `walnut: ${SECRET}`, `Noted for walnut: ${SECRET}.`);
    const other = await ask(team, "walnut is on db7", "Fine.");
    blindPlatformSearch(team);
    expect(await search(team, { query: "walnut" })).toHaveLength(3);
    team.chat.remove(thread.first);
    team.chat.edit(other.first, "walnut is on db9", { mention: true });
    await until("the words to leave the store", async () => !/9931|db7/.test(await stored(team)));
    expect(await search(team, { query: "db9" })).toMatchObject([{ text: "walnut is on db9" }]);
  });

  test("an answer that was deleted in the chat is no hit", async ({ team }) => {
    await team.start({ servers });
    const thread = await ask(team, "which job?", "Run the walnut job.");
    expect(await search(team, { query: "walnut" })).toHaveLength(1);
    const [{ id }] = thread.messages;
    team.chat.remove({ ...thread.first, id });
    await until("its words to leave the index", async () => !/"words":"[^"]*walnut/.test(await stored(team)));
    blindPlatformSearch(team);
    expect(await search(team, { query: "walnut" })).toEqual([]);
  });

  test("what was deleted during an outage is no hit, even before the bot has rechecked it", async ({ team }) => {
    await team.start({ servers });
    const gone = await ask(team, `walnut: ${SECRET}`, "Noted.");
    for (const text of ["birch", "oak", "elm"]) await ask(team, `walnut ${text}`, `Fine, ${text}.`);
    await team.stop();
    team.chat.remove(gone.first);
    await team.start();
    expect((await search(team, { query: "walnut" })).map(({ text }) => text)).toEqual(
      ["elm", "oak", "birch"].map((text) => `walnut ${text}`),
    );
  });

  test("erasing a person takes their words out of the index, the results and the disk", async ({ team }) => {
    await team.start({ servers });
    await ask(team, `walnut: ${SECRET}`, `Noted: ${SECRET}.`, { as: team.people.colleague });
    blindPlatformSearch(team);
    expect(await search(team, { query: "vault" })).toHaveLength(2);
    await team.stop();
    const who = `${team.chat.name}:${team.people.colleague}`;
    expect(await threadling(team, "erase", "--yes", "--person", who)).toMatchObject({ code: 0 });
    expect(filesHolding(team.env.DATA_DIR, "tulip")).toEqual([]);
  });

  test("a read or a search gives the bot's answers without its cards and tool lines", async ({ team }) => {
    await team.start({ servers: [...team.agent.servers, ...servers] });
    const answer = "It is live.\n\n- ✓ `looks like` a tool line";
    team.model.script = ({ results }) => (results.length ? says(answer) : uses(["ops__change", { target: "walnut" }]));
    const thread = team.mention("ship it");
    await thread.press("Approve");
    await thread.shows("It is live.");
    await atRest(team);
    const read = await call(team, "chat__read", { target: team.chat.linkTo(thread.first) });
    expect(messagesIn({ text: read }).map(({ text }) => text)).toEqual(["ship it", answer]);
    expect(await search(team, { query: "walnut" })).toEqual([]);
  });
});
