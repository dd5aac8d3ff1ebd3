import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { named } from "../../../src/agent/history.ts";
import { reportChannel } from "../../../src/bot/health/channels.ts";
import { HealthRecord } from "../../../src/bot/health/record.ts";
import { openCollection } from "../../../src/store/collections.ts";
import { storedCredentials } from "../../../src/store/credentials.ts";
import { erasePerson } from "../../../src/store/erase/person.ts";
import { erasePlace } from "../../../src/store/erase/place.ts";
import { deletionOf } from "../../../src/store/erase/removal.ts";
import { cutNow, removeFromThread } from "../../../src/store/erase/thread.ts";
import { findTraces } from "../../../src/store/erase/traces.ts";
import { listParts } from "../../../src/store/health.ts";
import { readHistory } from "../../../src/store/history.ts";
import { addInput } from "../../../src/store/inbox.ts";
import { channelWorkspace } from "../../../src/store/place.ts";
import { sumPastDays } from "../../../src/store/reports/usage.ts";
import { removeOldThreads } from "../../../src/store/retention.ts";
import { markSeen, wasSeen } from "../../../src/store/seen.ts";
import { getThread } from "../../../src/store/threads.ts";
import { addCharges, spentToday } from "../../../src/store/usage.ts";
import { saveText } from "../../support/blobs.ts";
import { says, uses } from "../../support/model.ts";
import { atRest, inStore, teamTest } from "../../support/team-test.ts";
import { unheard } from "../../support/unheard.ts";
import { until } from "../../support/until.ts";
import {
  asked,
  databaseFor,
  everyRow,
  filesHolding,
  onBothEngines,
  person,
  put,
  replied,
  seed,
  siteOn,
  threadling,
} from "./harness.ts";

const SECRET = "zebra-crossing";

async function erase(site, ...args) {
  expect(await threadling(site, "erase", "--yes", ...args)).toMatchObject({ code: 0, err: "" });
}

onBothEngines((engine) => {
  teamTest("discord")("a person leaves a running thread, which goes on for the others", async ({ team, skip }) => {
    Object.assign(team.env, await databaseFor(engine, { skip }));
    const { colleague } = team.people;
    team.model.script = () => says("Noted.");
    await team.spawn();
    const files = [{ name: "long.txt", data: `${SECRET} `.repeat(5000) }];
    const thread = team.mention(`my ${SECRET}`, { as: colleague, files });
    await Promise.all([thread.shows("Noted."), team.dm(SECRET, { as: colleague }).shows("Noted.")]);
    expect(filesHolding(team.env.DATA_DIR, SECRET)).not.toEqual([]);

    team.model.script = ({ text }) => says("Carrying on.", { delayMs: text.includes(SECRET) ? 60_000 : 0 });
    thread.mention("and now?");
    await until("the request", () => team.model.requests.length === 3);
    await erase(team, "--person", `discord:${colleague}`);
    expect(filesHolding(team.env.DATA_DIR, SECRET)).toEqual([]);
    await thread.shows("Carrying on.");
    await atRest(team);

    expect(team.model.requests.at(-1).text).toContain("and now?");
    const rows = await inStore(team, everyRow);
    expect(JSON.stringify(rows)).not.toMatch(new RegExp(`${SECRET}|${colleague}`));
    expect(rows.history.map((row) => JSON.parse(row).seq).sort()).toEqual([...rows.history.keys()]);
  });

  teamTest("slack")("their waiting task ends, and an erased thread's run does", async ({ team, skip }) => {
    Object.assign(team.env, await databaseFor(engine, { skip }));
    team.model.script = ({ text }) =>
      text.includes(SECRET) ? says("Slow.", { delayMs: 60_000 }) : uses(["ops__change"]);
    await team.spawn();
    const waiting = team.mention("change it");
    await waiting.withButton("Approve");
    await erase(team, "--person", `slack:${team.people.member}`);
    await waiting.shows("Stopped");
    await until("the buttons to go", () => !waiting.buttons.length);
    expect(team.calls("change")).toEqual([]);

    const { spot } = team.mention(SECRET, { files: [{ name: "a.txt", data: SECRET }] });
    const request = await until("the request", () => team.model.requests[1]);
    await erase(team, "--thread", `slack:${spot.channel}:${spot.thread}`);
    await until("the run to end", () => request.aborted);
    expect(filesHolding(team.env.DATA_DIR, SECRET)).toEqual([]);
    expect((await inStore(team, everyRow)).threads).toHaveLength(1);
  });

  teamTest("slack")("their note leaves a thread that is in its first model request", async ({ team, skip }) => {
    Object.assign(team.env, await databaseFor(engine, { skip }));
    team.model.script = ({ results }) => (results.length ? says("Kept.") : uses(["remember", { note: SECRET }]));
    await team.spawn();
    await team.mention("remember").shows("Kept.");
    team.model.script = ({ body }) => says("Fine.", { delayMs: JSON.stringify(body).includes(SECRET) ? 60_000 : 0 });
    const thread = team.mention("hello", { as: team.people.colleague });
    await until("the request", () => team.model.requests.length === 3);
    await erase(team, "--person", `slack:${team.people.member}`);
    await thread.shows("Fine.");
    expect((await inStore(team, everyRow)).threads.join()).not.toContain(SECRET);
  });

  test("the words that the model chose for their row leave the call that wrote it", async (context) => {
    const { db, dataDir } = await siteOn(engine, context);
    const [id, text] = ["slack:C1:1", "Always answer like a pirate captain"];
    const call = { id: "a", name: "instructions_set", args: { text } };
    await seed(db, id, [asked(person("U1"), "be nautical"), replied("", [call]), asked(person("U2"), "ahoy there")]);
    const madeFrom = { platform: "slack", sources: [{ author: "U1", seen: { thread: id, seq: 2 } }] };
    const owner = { platform: "slack", id: "U1" };
    await openCollection(db, "builtin", "instructions").put("slack:C1", { text }, { owner, madeFrom });
    await erasePerson(db, dataDir, await findTraces(db, "slack", "U1"));
    const stored = JSON.stringify(await everyRow(db));
    expect(stored).not.toMatch(/pirate|nautical|U1/);
    expect(stored).toContain("ahoy there");
  });

  test("a row that their task saves during the erasure goes too", async (context) => {
    const site = await siteOn(engine, context);
    const { db, dataDir } = site;
    await seed(db, "slack:C1:1", [asked(person("U1"), "hello")]);
    const notesIn = (db) => openCollection(db, "builtin", "notes");
    const save = (db) => notesIn(db).put("late", SECRET, { owner: { platform: "slack", id: "U1" } });
    let saved;
    // The thread is first read after their rows were deleted, and before its turn is ended.
    const saving = db.withPlugin({
      transformQuery: ({ node }) => node,
      async transformResult({ result }) {
        if (!saved && result.rows.some((row) => "epoch" in row)) saved = await inStore(site, save);
        return result;
      },
    });
    await erasePerson(saving, dataDir, await findTraces(db, "slack", "U1"));
    expect([saved, await notesIn(db).list()]).toEqual([true, []]);
  });

  test("erasing a deleted channel keeps a thread to find it by, until all else is gone", async (context) => {
    const { db, dataDir } = await siteOn(engine, context);
    await seed(db, "discord:C1:1", [asked(person("U1"), SECRET, { id: "m1" })]);
    const sources = [{ message: "m1", channel: "C1", thread: "1" }];
    await seed(db, "discord:C2:2", [{ kind: "result", callId: "a", outcome: "ok", text: SECRET, sources }]);
    await openCollection(db, "builtin", "notes").put("note", SECRET, { channel: "discord:C1" });
    const eraseChannel = (deleteCopy) =>
      erasePlace(db, dataDir, { platform: "discord", channel: "C1" }, deleteCopy, cutNow(db, dataDir));

    await expect(eraseChannel(() => Promise.reject(new Error("crash")))).rejects.toThrow("crash");
    expect(await getThread(db, "discord:C1:1")).toBeDefined();
    await eraseChannel((id, message) => removeFromThread(db, dataDir, id, deletionOf(message)));
    const rows = await everyRow(db);
    expect([rows.threads.length, JSON.stringify(rows).includes(SECRET)]).toEqual([1, false]);
  });

  test("all that is theirs goes, and nothing of anyone else's", async (context) => {
    const site = await siteOn(engine, context);
    const { db } = site;
    const [them, other] = [person("U1", "Leaver"), person("U12", "Stayer")];
    const summary = { kind: "summary", text: SECRET, requests: [asked(them, SECRET)], usage: { input: 1, output: 1 } };
    const entries = [
      asked(other, "the plan"),
      asked(them, SECRET, { quotes: [{ text: SECRET }], images: [{ id: "picture-1", type: "image/png", bytes: 1 }] }),
      replied("", [{ id: "a", name: "x", args: {} }], { replay: { reasoning_content: SECRET } }),
      { kind: "decision", callId: "a", by: them, approved: false },
      { kind: "result", callId: "a", outcome: "denied", text: "Not run: Leaver denied the call.", by: named(them) },
      { kind: "ended", stopped: { by: named(them), partial: "" } },
      summary,
    ];
    await seed(db, "slack:C1:1", entries, { title: SECRET, from: 6 });
    for (const id of ["picture-1", "orphan"]) await saveText(db, "slack:C1:1", id, SECRET);
    await seed(db, "slack:C1:2", [asked(other, "briefed")], { prompt: SECRET });
    await addInput(db, "slack:C1:2", { kind: "message", message: { author: them, text: SECRET }, request: true });
    await seed(db, "slack:C1:3", [], { prompt: SECRET });
    await seed(db, "slack:C1:4", [asked(them, SECRET)], { title: SECRET, private: true });
    // In these two they never wrote.
    await seed(db, "slack:C1:5", [asked(other, "go"), { kind: "ended", stopped: { by: named(them), partial: "" } }]);
    const quotes = [{ text: SECRET, of: { id: "1", author: them.id } }];
    await seed(db, "slack:C1:6", [asked(other, "see", { quotes, tagged: [named(them)] })]);
    const [notes, rota] = [openCollection(db, "builtin", "notes"), openCollection(db, "local", "rota")];
    await notes.put("in their DM", SECRET, { channel: "slack:D1" });
    await notes.put("of a namesake", "kept", { owner: { platform: "discord", id: them.id }, channel: "discord:C1" });
    const dm = await seed(db, "slack:D1:1", [asked(them, "hello"), replied(SECRET)], { direct: true });
    const written = put(join(channelWorkspace(site.dataDir, dm), "draft.txt"));
    await seed(db, "slack:D2:1", [asked(other, "who?", { files: [{ name: "U1", text: "" }] })], { direct: true });
    await seed(db, "discord:C1:1", [asked(person("U1", "Namesake"), "elsewhere")]);
    for (const { id, name } of [them, other]) {
      const [text, sender] = [id === them.id ? SECRET : "kept", { person: `slack:${id}`, channel: "slack:C1" }];
      await notes.put(name.slice(0, 1), text, { owner: { platform: "slack", id }, channel: "slack:C1" });
      await rota.put(name.slice(0, 1), "kept", { author: { platform: "slack", id, name } });
      await storedCredentials(db).set(sender.person, "tracker/grant", text);
      await addCharges(db, sender, [{ usage: { input: 5, output: 0, cost: 0.5 }, model: "m" }]);
      await markSeen(db, [`message of ${name.slice(0, 1)}`], 1, sender);
    }

    const before = await everyRow(db);
    const unconfirmed = await threadling(site, "erase", "--person", "slack:U1");
    const counts = /Leaver.*DM threads: 1, sign-in records: 1, builtin\/notes: 2, local\/rota: 1\..*--yes/;
    expect([unconfirmed.code, unconfirmed.err]).toEqual([1, expect.stringMatching(counts)]);
    for (const mistyped of ["U1", "slak:U1"]) {
      expect((await threadling(site, "erase", "--yes", "--person", mistyped)).err).toContain("slack:U012");
    }
    expect((await threadling(site, "erase", "--yes", "--person", "discord:99")).out).toMatch(/^No thread or record/);
    // A backup may still have that person, so the erasure leaves its receipt.
    expect(await everyRow(db)).toEqual({ ...before, cursors: [expect.stringContaining("erased:")] });

    put(join(site.dataDir, "replaced-2027-01-05-a/threadling.db"));
    const { out } = await threadling(site, "erase", "--yes", "--person", "Slack:u1");
    expect(out).toMatch(/^Erased the data of slack:U1 .*Also not erased.*replaced-2027/s);
    const after = await everyRow(db);
    const ours = Object.values(after)
      .flat()
      .filter((row) => !/discord:C1|slack:D2/.test(row));
    expect(ours.filter((row) => /zebra|Leaver|U1\b/.test(row))).toEqual([]);
    const untouched = (rows) => rows.history.filter((row) => /discord:C1|slack:D2/.test(row));
    expect([before.blobs.length, after.blobs]).toEqual([2, []]);
    expect(untouched(after)).toEqual(untouched(before));
    expect(after.credentials).toHaveLength(1);
    expect((await notes.list()).map(({ key }) => key)).toEqual(["S", "of a namesake"]);
    expect(await rota.list()).toEqual([
      { key: "L", value: "kept", version: 2 },
      { key: "S", value: "kept", version: 1, author: { platform: "slack", ...named(other) } },
    ]);
    expect((await spentToday(db, { person: "", channel: "slack:C1" })).channel).toEqual({
      tokens: 10,
      unpriced: 0,
      cost: 1,
    });
    expect(await wasSeen(db, ["message of L"])).toBe(true);
    expect(readdirSync(dirname(written))).toEqual([]);

    const { session } = await getThread(db, "slack:C1:1");
    const history = await readHistory(db, "slack:C1:1", session.from);
    expect(history.map(({ kind }) => kind)).toEqual(entries.map(({ kind }) => kind));
    expect(history[0]).toEqual(entries[0]);
  });
});

teamTest("discord")(
  "the notes of a channel that was deleted in an outage go, though its threads have expired",
  async ({ team }) => {
    await team.start({ limits: { retentionDays: 1 } });
    team.model.script = ({ results }) => (results.length ? says("Kept.") : uses(["remember", { note: "Use db-7731" }]));
    const thread = team.mention("we use db-7731");
    await thread.shows("Kept.");
    await atRest(team);
    expect(await inStore(team, (db) => removeOldThreads(db, team.settings, Date.now() + 2 * 86_400_000))).toBe(1);
    const notes = () => inStore(team, (db) => openCollection(db, "builtin", "notes").list());
    expect(await notes()).toHaveLength(1);
    await team.stop();
    unheard(team.chat, () => team.chat.removeChannel(thread.spot.channel));
    await team.start();
    await until("the note to be gone", async () => !(await notes()).length);
  },
);

teamTest("slack")(
  "the health record names no person, outlasts an erasure, and moves with the store",
  async ({ team, skip }) => {
    await team.start();
    const site = await siteOn("sqlite", { skip });
    const place = await seed(site.db, "slack:D1:1", [asked(person("U1"), SECRET)], { direct: true });
    const health = new HealthRecord(site.db, team.settings);
    const schedule = { kind: "schedule", name: SECRET, source: "schedule:1", owner: named(person("U1")), place };
    reportChannel(health, place, { detail: "Refused." }, schedule);
    await health.sync();
    const before = await listParts(site.db);
    expect(before).toMatchObject([{ kind: "channel", failure: { status: "fault" } }]);

    await erase(site, "--person", "slack:U1");
    expect(JSON.stringify(await everyRow(site.db))).not.toMatch(/zebra|U1|D1/);
    const moved = { dir: site.dir, env: { ...site.env, ...(await databaseFor("postgres", { skip })) } };
    expect(await threadling(moved, "move")).toMatchObject({ code: 0 });
    expect(await inStore(moved, listParts)).toEqual(before);
  },
);

const charge = (db) =>
  addCharges(db, { person: "slack:U1", channel: "slack:C1" }, [{ model: "m", usage: { input: 9, output: 1 } }]);

async function saveStep(trx) {
  await trx.updateTable("threads").set({ active_at: 1 }).execute();
  await charge(trx);
}

test.for([
  ["the sum of past days", sumPastDays, "usage_totals", 10],
  ["a step of their task", saveStep, "usage", 20],
])("on PostgreSQL, %s that is being saved does not keep their id", async ([, write, table, tokens], context) => {
  const { db, dataDir } = await siteOn("postgres", context);
  await seed(db, "slack:C1:1", [asked(person("U1"), "hello")]);
  await charge(db);
  await db.updateTable("usage").set({ day: "2020-01-01" }).execute();

  const waiting = sql`select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  const traces = await findTraces(db, "slack", "U1");
  const { erasing } = await db.transaction().execute(async (trx) => {
    await sql`set local idle_in_transaction_session_timeout = 0`.execute(trx);
    await write(trx);
    const erasing = erasePerson(db, dataDir, traces);
    let isOver = false;
    void erasing.then(() => (isOver = true));
    await until("the erasure to end or wait", async () => isOver || (await waiting.execute(db)).rows.length);
    return { erasing };
  });
  await erasing;

  const stored = await everyRow(db);
  expect(JSON.stringify(stored)).not.toContain("U1");
  const moved = stored[table].filter((row) => row.includes("slack:erased"));
  expect(moved.reduce((sum, row) => sum + JSON.parse(row).tokens, 0)).toBe(tokens);
});
