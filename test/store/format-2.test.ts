// The release with format 2 wrote test/fixtures/format-2. Its README lists what is there.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { sql } from "kysely";
import { describe, expect, onTestFinished, vi } from "vitest";
import { Agent, tool } from "../../src/index.ts";
import { openCollection } from "../../src/store/collections.ts";
import { readHistory } from "../../src/store/history.ts";
import { FORMAT, MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { openAsItIs, openStore, sqliteIn, using } from "../../src/store/open.ts";
import { emptyFolder } from "../cli/harness.ts";
import { says, uses } from "../support/model.ts";
import { Thread } from "../support/team.ts";
import { atRest, inStore, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import {
  contentsOf,
  emptyStore,
  expectRestored,
  fixture,
  followUps,
  jsonLines,
  lastRead,
  nameIn,
  ODD,
  requestsOf,
  run,
  searchAll,
  storeTest,
} from "./released.ts";

const MINUTE = 60_000;
const world = JSON.parse(String(fixture("format-2/world.json")));
const RELEASED_AUDIT = jsonLines(fixture("format-2/audit.jsonl"));

const idOf = (name) => `slack:${world.threads[name].channel}:${world.threads[name].thread}`;
const historyOf = (team, name) => inStore(team, (db) => readHistory(db, idOf(name), 0));
const audit = async (team) => jsonLines((await run(team, "audit", "--format", "json")).stdout);

const loadStore = (location) =>
  using(openStore(location, { format: 2 }), async ({ db, engine }) => {
    await db.transaction().execute(async (trx) => {
      for (const [table, row] of jsonLines(fixture("format-2/rows.jsonl"))) {
        const values = table === "blobs" ? { ...row, data: Buffer.from(row.data) } : row;
        await trx.insertInto(table).values(values).execute();
      }
    });
    for (const table of engine === "postgres" ? ["inbox", "outbox"] : []) {
      await sql.raw(`select setval('${table}_id_seq', max(id)) from ${table}`).execute(db);
    }
  });

/** Starts today's bot, `after` the fixture was written. */
async function carryOn(team, { after = MINUTE, ...options } = {}) {
  vi.useFakeTimers({ toFake: ["Date"], now: world.at + after, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  for (const message of world.slack) team.chat.workspace.add(structuredClone(message));
  const threads = Object.fromEntries(
    Object.entries(world.threads).map(([name, spot]) => [name, new Thread(team.chat, spot)]),
  );
  const follow = followUps(team, threads);
  await team.start(world.agent, options);
  return { threads, follow };
}

describe.each(["sqlite", "postgres"])("a store of format 2, on %s", (engine) => {
  const test = storeTest(engine, loadStore);

  test("its unsent message is sent once, its approval works, and its conversations go on", async ({ team }) => {
    const { threads, follow } = await carryOn(team);
    await threads.approval.press("Approve");
    await threads.approval.shows("Carried on.");
    expect(team.calls("change")).toMatchObject([{ args: { target: "approval" } }]);

    const { kept } = (await historyOf(team, "cut")).find(({ kind }) => kind === "result");
    expect(await follow("cut", "read_more", { id: kept, search: "line 48" })).toContain("line 48 ...");
    await follow("stopped", "ops__lookup", { key: "a" });
    expect(requestsOf(team, "stopped")[0].text).toContain("(Stopped by admin.)");
    await atRest(team);
    expect(threads.unsent.messages.map(({ text }) => text)).toEqual(["The unsent answer."]);
    expect(requestsOf(team, "unsent")).toEqual([]);
  });

  test("its requests and answers are searchable", async ({ location }) => {
    const hits = await searchAll(location);
    expect(hits.filter(({ text }) => nameIn(text)).length).toBeGreaterThan(3);
    expect(hits.filter(({ author }) => !author).length).toBeGreaterThan(3);
  });

  test("what its entries kept in sentences becomes fields", async ({ team }) => {
    const entries = async (name, kind) => (await historyOf(team, name)).filter((entry) => entry.kind === kind);
    expect((await entries("pressed", "message")).map(({ pressed }) => pressed)).toEqual([undefined, true]);
    expect((await entries("tagging", "message")).map(({ erased }) => erased)).toEqual([undefined, true]);
    expect(await entries("no-tool", "result")).toMatchObject([{ refused: "missing" }]);
    expect(await entries("denied", "result")).toMatchObject([
      { tool: "ops/change", by: { name: "colleague" } },
      { tool: "builtin/remember", by: { name: "colleague" } },
    ]);
    expect(await entries("stopped", "ended")).toEqual([
      { kind: "ended", stopped: { by: { id: "", name: "admin" }, partial: "" } },
    ]);
  });

  test("deleting one of its messages, read or unread, erases that message", async ({ team, location }) => {
    await carryOn(team);
    for (const words of ["Unread words", "[pressed] Go."]) {
      const { channel, ts: id } = world.slack.find(({ text }) => text.includes(words));
      team.chat.remove({ channel, id });
      await until("it to be erased", async () => !JSON.stringify(await contentsOf(location)).includes(words));
    }
  });

  test("its notes, time zone and playbooks hold", async ({ team }) => {
    const { member, colleague } = team.people;
    team.chat.workspace.users.get(member).tz = undefined;
    const { threads, follow } = await carryOn(team);
    await team.mention("[own] Hello.").shows("Carried on.");
    await team.mention("[other] Hello.", { as: colleague }).shows("Carried on.");
    await team.dm("[direct] Hello.").shows("Carried on.");
    const [own, other, direct] = ["own", "other", "direct"].map((name) => requestsOf(team, name)[0].text);
    for (const known of ["release-check", "Thursdays", "standups", "Asia/Tokyo"]) expect(own).toContain(known);
    expect(other).not.toMatch(/metric|Tokyo|window/);
    // The channel has a colleague's note, so personal notes are given only in the DM.
    expect(own).not.toContain("metric");
    for (const known of ["window", "metric"]) expect(direct).toContain(known);

    expect(await follow("playbook", "playbook_read", { name: "release-check" })).toContain("changelog twice");
    const first = await follow("playbook-again", "playbook_read", { name: "release-check", version: 1 });
    expect(first).toContain("Read the changelog.");
    await threads["builtin-approval"].press("Approve");
    await threads["builtin-approval"].shows("Carried on.");
    expect(lastRead(team, "builtin-approval")).toMatch(/rollback.*version 1/is);
    await threads.notes.press("Forget 1");
    await team.note(member, /Forgotten.*Thursdays/s);
  });

  test("its schedules fire, and its watch stays paused", async ({ team }) => {
    const { member, admin, otherBot } = team.people;
    const { threads } = await carryOn(team, { after: 31 * MINUTE });
    await until("the due schedule to fire", () => requestsOf(team, "due").length);
    await team.mention("schedules").shows(/digest.*Review the week|Review the week.*digest/s);
    await threads.schedules.press("Pause 3");
    await team.note(member, /Paused.*Review the week/s);

    const alert = () => team.post("", { as: otherBot, alert: { title: "firing", body: "db1" } });
    alert();
    await team.mention("watches").press("Resume 1", admin);
    await team.note(admin, /Resumed/);
    await alert().shows("Carried on.");
    await atRest(team);
    expect(["due", "watch", "storm"].map((name) => requestsOf(team, name).length)).toEqual([1, 1, 0]);
    const notices = team.chat
      .shown({ channel: team.chat.channels[0] })
      .filter(({ text }) => text.includes("I skipped"));
    expect(notices).toHaveLength(1);
  });

  test("its console session, its sign-in link and its stored values hold", async ({ team }) => {
    let storage;
    const reader = (host) => {
      storage = host.storage;
      return { name: "reader" };
    };
    await carryOn(team, { plugins: [reader] });
    expect(await storage("rota").get("on-call")).toBe("colleague");
    expect(await storage("odd/name").get(ODD)).toEqual({ text: ODD });

    const tasks = (cookie) => fetch(`${team.url}/console/tasks`, { headers: { cookie } }).then((page) => page.text());
    expect(await tasks(world.console.cookie)).toContain("task?id=");
    expect(await tasks("")).not.toContain("task?id=");
    const body = new URLSearchParams({ token: world.console.link });
    const request = { method: "POST", body, redirect: "manual", headers: { origin: team.url } };
    const [cookie] = (await fetch(`${team.url}/console/sign-in`, request)).headers.getSetCookie();
    expect(await tasks(cookie.split(";")[0])).toContain("task?id=");
  });

  test("erase finds a person in all that it holds", async ({ team, location }) => {
    const { member, colleague } = team.people;
    const { stdout } = await run(team, "erase", "--person", `slack:${colleague}`, "--yes");
    expect(stdout).toContain("builtin/notes: 1, local/rota: 1");
    const { history, inbox, sources, collections } = await contentsOf(location);
    // The member's own words still name them.
    const left = JSON.stringify([history, inbox, sources, collections]).replace("Ask @colleague", "");
    expect(left.match(/.{0,80}(colleague|U0COLLEAG)/g)).toBeNull();
    expect(left).toContain("Thursdays");

    await run(team, "erase", "--person", `slack:${member}`, "--yes");
    const after = await contentsOf(location);
    expect(JSON.stringify(after.collections).match(/.{0,80}(U0MEMBER1|window|metric|Tokyo)/g)).toBeNull();
    const cards = Object.values(after.waits).map(({ data }) => JSON.parse(data).shown);
    expect(cards.join()).toMatch(/for \(erased\) or an admin/);
    expect(cards.join()).not.toContain("member");
    expect(await inStore(team, (db) => openCollection(db, "builtin", "playbooks").list())).toHaveLength(2);
  });

  test("audit upgrades it, and lists what the release listed", async ({ team }) => {
    expect(await audit(team)).toEqual(RELEASED_AUDIT);
  });

  test("the release's backup of it restores, and is carried on", async ({ team, location }) => {
    const backup = emptyFolder();
    mkdirSync(join(backup, "workspaces"));
    writeFileSync(sqliteIn(backup).file, gunzipSync(fixture("format-2/backup.db.gz")));
    await using(openStore(location), async () => {});
    const restored = await emptyStore(team, engine);
    expect(await run(team, "restore", "--from", backup)).toMatchObject({ code: 0, stderr: "" });
    await expectRestored(restored, location);

    const { threads } = await carryOn(team);
    await threads.approval.press("Approve");
    await threads.approval.shows("Carried on.");
    expect(lastRead(team, "approval")).toMatch(/^changed approval\n.*restored from a backup/s);
  });

  test("today's backup of it changes nothing, and keeps its format", async ({ team, location }) => {
    const [before, backup] = [await contentsOf(location), emptyFolder()];
    expect(await run(team, "backup", "--to", backup)).toMatchObject({ code: 0, stderr: "" });
    expect([before.format, Object.keys(before.notes).length]).toEqual([2, 5]);
    expect(await contentsOf(location)).toEqual(before);
    const blobs = { blobs: expect.anything() };
    expect(await contentsOf(sqliteIn(backup))).toEqual({ ...before, ...blobs });
    expect(Object.keys((await contentsOf(sqliteIn(backup))).blobs)).toEqual(Object.keys(before.blobs));
  });

  test("a migration that fails at its very end leaves it whole", async ({ location }) => {
    const before = await contentsOf(location);
    const failing = [...MIGRATIONS.slice(0, 2), () => [...MIGRATIONS[2](engine), "select * from nowhere"]];
    await expect(using(openAsItIs(location), ({ db }) => migrate(db, engine, failing))).rejects.toThrow("nowhere");
    expect(await contentsOf(location)).toEqual(before);
    expect(await using(openStore(location), async ({ format }) => format)).toBe(FORMAT);
  });

  test("once it is upgraded, the release's statements to claim and write to a thread fail", async ({ team }) => {
    const statements = [
      "update threads set epoch = epoch + 1, attempts = attempts + 1",
      "update threads set revision = threads.revision + 1",
      "update threads set epoch = epoch returning revision",
    ];
    for (const statement of statements) {
      await expect(inStore(team, (db) => sql.raw(statement).execute(db))).rejects.toThrow(/column/);
    }
  });
});

teamTest("slack")("a library history of that release resumes", async ({ team }) => {
  const history = JSON.parse(String(fixture("format-2/library-history.json")));
  const deploy = tool({ name: "deploy", description: "Deploys.", run: () => "Deployed." });
  const agent = new Agent({ model: "scripted", endpointUrl: team.model.url, apiKey: "key", tools: [deploy], history });
  onTestFinished(() => agent.close());
  const [cut, , denied] = agent.history.filter(({ kind }) => kind === "result");
  expect(denied).toMatchObject({ outcome: "denied", tool: "local/deploy" });
  expect(agent.history.filter(({ pressed }) => pressed)).toMatchObject([{ text: "Oslo" }]);

  const replies = [uses(["read_more", { id: cut.kept, search: "line 599" }]), says("Carried on.")];
  team.model.script = () => replies.shift();
  const events = [];
  for await (const event of agent.resume({ approve: true })) events.push(event);
  expect(events.at(-1)).toMatchObject({ type: "done", text: "Carried on." });
  expect(team.model.requests.at(-1).results.slice(-2)).toEqual(["Deployed.", expect.stringContaining("line 599 of")]);
});
