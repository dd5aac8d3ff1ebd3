import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { sql } from "kysely";
import { describe, expect } from "vitest";
import { FORMAT, MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { openAsItIs, openStore, sqliteIn, using } from "../../src/store/open.ts";
import { emptyFolder } from "../cli/harness.ts";
import { says } from "../support/model.ts";
import { atRest, inStore } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { loadStore, restoreWorld, world } from "./format-1.ts";
import {
  contentsOf,
  emptyStore,
  expectRestored,
  fixture,
  followUps,
  formatAt,
  jsonLines,
  lastRead,
  nameIn,
  ODD,
  requestsOf,
  run,
  searchAll,
  storeTest,
} from "./released.ts";

const asReleased = (events) =>
  events
    .filter(({ event }) => event !== "end" && event !== "error")
    .map(({ cost, ...event }) => (cost ? { ...event, cost } : event));
const RELEASED_AUDIT = jsonLines(fixture("format-1/audit.jsonl"));

const idOf = (name) => `slack:${world.threads[name].channel}:${world.threads[name].thread}`;
const changed = (team) =>
  team
    .calls("change")
    .map(({ args }) => args.target)
    .sort();

/** The rows of `tasks`, oldest first, under the name in the first message of each one's thread. */
const tasksOf = (team) =>
  inStore(team, async (db) => {
    const query = db.selectFrom("tasks").innerJoin("history", "history.thread", "tasks.thread").where("seq", "=", 0);
    const tasks = {};
    for (const { data, ...task } of await query.selectAll("tasks").select("data").orderBy("started_at").execute()) {
      tasks[nameIn(data)] = [...(tasks[nameIn(data)] ?? []), task];
    }
    return tasks;
  });

/** Starts today's bot. */
async function carryOn(team) {
  const restored = await restoreWorld(team);
  const follow = followUps(team, restored.threads);
  await team.start();
  return { ...restored, follow };
}

describe.each(["sqlite", "postgres"])("a store of format 1, on %s", (engine) => {
  const test = storeTest(engine, loadStore);

  const audit = async (team) => asReleased(jsonLines((await run(team, "audit", "--format", "json")).stdout));

  test("work that was under way is finished, and nothing is done twice", async ({ team }) => {
    const { threads, discord } = await carryOn(team);
    // A form ends with its process. Its call is a read, so it is repeated, and asks again.
    await threads.form.shows(/No longer open.*Please fill this in/s);
    await threads.form.press("Yes");
    await atRest(team);

    expect(lastRead(team, "write")).toMatch(/unknown/i);
    expect(lastRead(team, "read")).toBe("waited 500 ms");
    expect(team.calls("wait")).toHaveLength(1);
    expect(lastRead(team, "form")).toContain('"sure":true');
    for (const name of ["write", "read", "form"]) {
      expect(threads[name].text).toContain("Carried on.");
      expect(threads[name].text).not.toContain("running");
      expect(threads[name].buttons).toEqual([]);
    }
    for (const name of ["unsent", "unconfirmed"]) {
      expect(threads[name].messages.map(({ text }) => text)).toEqual([`The ${name} answer.`]);
      expect(requestsOf(team, name)).toEqual([]);
    }

    for (const name of ["unread", "discord-unread"]) {
      expect(lastRead(team, name)).toContain("<quoted>\nAlert\nDisk full\n</quoted>");
      expect(threads[name].text).toBe("Carried on.");
    }
    expect(lastRead(team, "unread-webhook")).toContain('Triage it.\n<quoted>\n{"disk":"db1"}\n</quoted>');
    expect((await team.threadWith("Carried on.")).text).toBe("**disk\\_alerts**\n\nCarried on.");

    const answers = {
      "question-chosen": ["`Oslo`, chosen by member", "Oslo\n\n<about>"],
      "question-replied": ["Answered by member", "Make it Quito."],
      "approval-approved": ["Approved by member", "changed approval-approved"],
      "approval-granted": ["Allowed in this thread by member", "changed approval-granted"],
      "approval-denied": ["Denied by member", "member denied the call"],
      "approval-replied": ["Withdrawn after a message by member", "Make it Quito."],
      "limit-continued": ["Continued by member", "value of b"],
      "retry-pressed": ["Retried by member", "[retry-pressed] Go."],
      "retry-replied": ["Set aside", "Make it Quito."],
      "sign-in-entered": ["Signed in", "you are third"],
      "sign-in-cancelled": ["Cancelled by admin", "the sign-in was cancelled"],
    };
    for (const [name, [footer, read]] of Object.entries(answers)) {
      expect(threads[name].text).toContain(`→ ${footer}`);
      expect(threads[name].text).toContain("Carried on.");
      expect(threads[name].buttons).toEqual([]);
      expect(lastRead(team, name)).toContain(read);
    }
    expect(changed(team)).toEqual(["approval-approved", "approval-granted"]);
    const others = ["write", "read", "form", "unread", "discord-unread", "unread-webhook"];
    const asked = team.model.requests.map(({ body }) => nameIn(body.messages[1].content));
    expect(asked.sort()).toEqual([...Object.keys(answers), ...others].sort());
    expect(discord.refused).toEqual([]);
  });

  test("its requests and answers are searchable", async ({ location }) => {
    const hits = await searchAll(location);
    expect(hits.filter(({ text }) => nameIn(text)).length).toBeGreaterThan(3);
    expect(hits.filter(({ author }) => !author).length).toBeGreaterThan(3);
  });

  test("the buttons on its cards work", async ({ team }) => {
    const { threads, discord, tracker } = await carryOn(team);
    const presses = [
      ["question", "Oslo", "Oslo\n\n<about>"],
      ["approval", "Approve", "changed approval"],
      ["limit", "Continue", "value of b"],
      ["retry", "Retry", "[retry] Go."],
      ["discord-question", "Lima", "Lima\n\n<about>"],
      ["discord-approval", "Allow in this thread", "changed discord-approval"],
    ];
    await threads.approval.press("Approve", team.people.colleague);
    await team.note(team.people.colleague, /Only the person who started/);
    for (const [name, label, read] of presses) {
      await threads[name].press(label);
      await threads[name].shows("Carried on.");
      expect(lastRead(team, name)).toContain(read);
      await until("the card to lose its buttons", () => !threads[name].buttons.length);
    }
    expect(changed(team).filter((target) => target.endsWith("approval"))).toEqual(["approval", "discord-approval"]);

    const entered = { "Code from the sign-in page": world.code };
    expect(await threads["sign-in"].fill("Enter code", entered, team.people.colleague)).toEqual([]);
    await threads["sign-in"].shows("Carried on.");
    expect(lastRead(team, "sign-in")).toBe("you are second");
    expect([...tracker.otherRequests, ...discord.refused]).toEqual([]);
  });

  test("its conversations go on with all that they knew", async ({ team }) => {
    const { follow, tracker } = await carryOn(team);
    expect(await follow("granted", "ops__change", { target: "again" })).toBe("changed again");
    expect(await follow("signed-in", "tracker__whoami", {})).toBe("you are first");
    expect(tracker.otherRequests).toEqual([]);
    const { id } = await inStore(team, (db) => db.selectFrom("blobs").select("id").executeTakeFirstOrThrow());
    expect(await follow("cut", "read_more", { id, search: "line 48" })).toContain("line 48 ...");

    await follow("answered");
    const [{ text }] = requestsOf(team, "answered");
    expect(text).toMatch(/Keep a\0b . c\n<quoted>\nAlert\nDisk full\n<\/quoted>/);

    // The fixture's summaries hold each request as the model was shown it.
    const [whole, cut] = [...String(fixture("format-1.sql")).matchAll(/"requests":(\[.*\]),"usage"/g)].map(
      ([, requests]) => JSON.parse(requests)[0],
    );
    expect(whole).toMatch(/teal.*<quoted>.*<file /s);
    await follow("compacted");
    const [{ text: compacted }] = requestsOf(team, "compacted");
    // The fixture's window is small, so the sender is named apart, and the file comes first.
    const [words, file] = whole.replace(/^<message.*\n|\n<\/message>$/g, "").split(/\n(?=<file )/);
    expect(compacted).toContain("The first request is from");
    expect(compacted).toContain(`They chose plan B.\n</summary>\n${file}\n${words}`);
    await follow("clipped");
    expect(requestsOf(team, "clipped")[0].text).toContain(`${cut.replace(/^<message.*\n/, "")}\n</quoted>`);
  });

  test("its notes, playbooks, schedules and connections hold, and their lists' buttons work", async ({ team }) => {
    const { threads } = await carryOn(team);
    await team.mention("[new] Hello.").shows("Carried on.");
    expect(requestsOf(team, "new")[0].body.messages[1].content).toMatch(/Thursdays.*release-check/s);

    for (const [list, label, note] of [
      ["notes", "Forget 1", /Forgotten.*Thursdays/s],
      ["playbooks", "Read 1", /Read the changelog/],
      ["playbooks", "Delete 1", /Deleted `release-check`/],
      ["connections", "Disconnect tracker", /tracker is disconnected/],
      ["schedules", "Run now 1", /Starting.*digest/],
      ["schedules", "Run now 2", /Starting.*review/],
    ]) {
      await threads[list].press(label);
      await team.note(team.people.member, note);
    }
    await until("both schedules to run", () => ["silent", "scheduled"].every((name) => requestsOf(team, name).length));
    await threads.schedules.press("Pause 1");
    await team.note(team.people.member, /Paused.*digest/);
    await threads.schedules.press("Delete 2");
    await team.note(team.people.member, /Deleted.*review/);
  });

  test("each of its tasks gets a row, with how it ended or what it waits for", async ({ team, location }) => {
    const { history, schedules } = await contentsOf(location);
    const tasks = await tasksOf(team);
    const ids = new Set(Object.values(history).flatMap(({ task }) => task ?? []));
    expect(new Set(Object.values(tasks).flatMap((rows) => rows.map(({ id }) => id)))).toEqual(ids);

    const outcomes = (name) => tasks[name].map(({ outcome, ended_at }) => (ended_at ? outcome : `open: ${outcome}`));
    const expected = {
      answered: ["answered"],
      compacted: ["answered", "answered"],
      stopped: ["stopped"],
      silent: ["silent"],
      lapsed: ["lapsed"],
      refused: ["refused"],
      error: ["error", "answered"],
      "set-aside": ["question", "limit", "answered"],
      question: ["open: question"],
      approval: ["open: approval"],
      limit: ["open: limit"],
      retry: ["open: error"],
      "sign-in": ["open: sign-in"],
      write: ["open: null"],
      form: ["open: null"],
    };
    expect(Object.fromEntries(Object.keys(expected).map((name) => [name, outcomes(name)]))).toEqual(expected);

    const { member } = team.people;
    const fromChat = Object.values(schedules).find(({ owner }) => owner === member);
    expect(tasks.answered).toMatchObject([{ person: member, source: null }]);
    expect(tasks.silent).toMatchObject([{ person: "schedule:digest", source: "schedule:digest" }]);
    expect(tasks.scheduled).toMatchObject([{ person: member, source: `schedule:${fromChat.id}` }]);
    expect(tasks["set-aside"][0]).toMatchObject({ person: "webhook:builds", source: "webhook:builds" });
    for (const { started_at, ended_at } of tasks.compacted) expect(ended_at).toBeGreaterThan(started_at);
  });

  test("what happens next is stored with message ids, models, times, usage and outcomes", async ({ team }) => {
    const { threads } = await carryOn(team);
    const usage = { input: 70, output: 7 };
    team.model.script = () => says("Carried on.", { usage });
    const { id } = threads.answered.reply(`And ${ODD}`);
    await threads.question.press("Oslo");
    await Promise.all([threads.answered.shows("Carried on."), threads.question.shows("Carried on.")]);
    await threads.unread.shows("Carried on.");

    const entriesOf = (name) =>
      inStore(team, async (db) => {
        const rows = db.selectFrom("history").select("data").where("thread", "=", idOf(name)).orderBy("seq");
        return (await rows.execute()).map(({ data }) => JSON.parse(data));
      });
    expect(await entriesOf("answered")).toMatchObject([
      { kind: "message", text: `[answered] Keep ${ODD}`, quotes: [{ text: "Alert\nDisk full" }] },
      { kind: "reply" },
      { kind: "ended" },
      { kind: "message", id, text: `And ${ODD}` },
      { kind: "reply", model: "scripted", ms: expect.any(Number), usage },
      { kind: "ended" },
    ]);
    expect((await entriesOf("unread"))[0]).toMatchObject({
      id: world.threads.unread.thread,
      text: `[unread] Keep ${ODD}`,
    });

    const ended = { outcome: "answered", person: team.people.member, ended_at: expect.any(Number) };
    expect(await tasksOf(team)).toMatchObject({ answered: [ended, ended], question: [ended], unread: [ended] });
  });

  test("audit upgrades it, and lists the events that the release listed", async ({ team, location }) => {
    const { stdout, stderr } = await run(team, "audit", "--format", "json");
    expect(stderr).toContain(`upgraded from format 1 to ${FORMAT}`);
    expect(asReleased(jsonLines(stdout))).toEqual(RELEASED_AUDIT);
    expect(jsonLines(stdout)).toContainEqual(expect.objectContaining({ event: "end", outcome: "lapsed" }));
    expect(jsonLines(stdout)).toContainEqual(
      expect.objectContaining({ event: "error", text: "The cause was not stored." }),
    );
    expect(jsonLines(stdout)).toContainEqual(expect.objectContaining({ event: "end", text: "(Stopped by member.)" }));
    expect(await formatAt(location)).toBe(FORMAT);
  });

  test("erase upgrades it, and takes out what a person wrote", async ({ team, location }) => {
    const { code, stderr } = await run(team, "erase", "--person", `slack:${team.people.member}`, "--yes");
    expect([code, stderr]).toEqual([0, expect.stringContaining("upgraded from format 1")]);
    const contents = await contentsOf(location);
    expect(Object.values(contents.collections).filter(({ collection }) => collection === "builtin/notes")).toEqual([]);
    const left = JSON.stringify(contents);
    expect(left).toContain("[discord-question]");
    expect(left.match(/.{0,80}(teal|Obey|Quito|\[question\])/g)).toBeNull();
  });

  test("audit and erase leave it alone while a bot holds it", async ({ team, location }) => {
    const before = await contentsOf(location);
    // The pool would close an idle connection, which a bot never has for long.
    await using(openStore(location, { format: 1, hold: true }), ({ db }) =>
      db.connection().execute(async () => {
        for (const command of [["audit"], ["erase", "--thread", idOf("answered"), "--yes"]]) {
          const { code, stderr } = await run(team, ...command);
          expect([code, stderr]).toEqual([1, expect.stringMatching(/older Threadling is running.*stop it first/s)]);
        }
      }),
    );
    expect(await contentsOf(location)).toEqual(before);
  });

  /** Restores a backup into a new store, which must then be what upgrading the old one gives. */
  async function expectToRestore(team, backup, location) {
    await using(openStore(location), async () => {});
    const restored = await emptyStore(team, engine);
    expect(await run(team, "restore", "--from", backup)).toMatchObject({ code: 0, stderr: "" });
    await expectRestored(restored, location);
  }

  test("the release's backup of it restores, and is carried on", async ({ team, location }) => {
    const backup = emptyFolder();
    mkdirSync(join(backup, "workspaces"));
    writeFileSync(sqliteIn(backup).file, gunzipSync(fixture("format-1/backup.db.gz")));
    await expectToRestore(team, backup, location);
    const isSettled = ({ event, outcome }) => event !== "call" || outcome === "ok";
    expect((await audit(team)).filter(isSettled)).toEqual(RELEASED_AUDIT.filter(isSettled));

    const { threads } = await carryOn(team);
    await threads.approval.press("Approve");
    await threads.approval.shows("Carried on.");
    expect(lastRead(team, "approval")).toMatch(/^changed approval\n.*restored from a backup/s);
  });

  test("today's backup of it changes nothing, keeps its format, and restores", async ({ team, location }) => {
    const [before, backup] = [await contentsOf(location), emptyFolder()];
    expect(await run(team, "backup", "--to", backup)).toMatchObject({ code: 0, stderr: "" });
    expect(before.format).toBe(1);
    expect(await contentsOf(location)).toEqual(before);
    expect(await contentsOf(sqliteIn(backup))).toEqual(before);
    await expectToRestore(team, backup, location);
  });

  test("a migration that fails at its very end leaves it whole, and the next one works", async ({ team, location }) => {
    const before = await contentsOf(location);
    const failing = [MIGRATIONS[0], () => [...MIGRATIONS[1](engine), (trx) => sql`select * from nowhere`.execute(trx)]];
    await expect(using(openAsItIs(location), ({ db }) => migrate(db, engine, failing))).rejects.toThrow("nowhere");
    expect(await contentsOf(location)).toEqual(before);
    expect(await audit(team)).toEqual(RELEASED_AUDIT);
  });
});
