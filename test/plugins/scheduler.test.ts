import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createHost } from "../../src/bot/host/index.ts";
import { defaultAccess } from "../../src/config/settings.ts";
import { DAY, HOUR, MINUTE } from "../../src/lib/limits.ts";
import { addNote, notesIn, removeNote } from "../../src/plugins/notes/store.ts";
import { addVersion, playbooksIn } from "../../src/plugins/playbooks/store.ts";
import { rewindSchedules } from "../../src/plugins/schedules/clock.ts";
import { syncSchedules } from "../../src/plugins/schedules/index.ts";
import { fireDue } from "../../src/plugins/schedules/scheduler.ts";
import { addSchedule, changeSchedule, schedulesIn } from "../../src/plugins/schedules/store.ts";
import { scheduleTools } from "../../src/plugins/schedules/tools.ts";
import { openStore } from "../../src/store/open.ts";
import { memoryLog } from "../support/log.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";

const T = Date.parse("2027-01-05T09:00Z");
const place = { platform: "chat", channel: "C1" };
const hourly = { cron: "0 * * * *", timezone: "UTC" };
const ODD = "nul \0, half \ud83d";

describe.each(["SQLite", "PostgreSQL"])("on %s", (engine) => {
  /** The scheduler and the real inbox, with nobody to run the threads. */
  async function rig(context) {
    if (engine === "PostgreSQL") needPostgres(context);
    const dir = mkdtempSync(join(tmpdir(), "threadling-"));
    const database = engine === "PostgreSQL" ? await freshDatabase() : undefined;
    const { db, close } = await openStore(database ? { url: database.url } : { file: join(dir, "store.db") });
    onTestFinished(async () => {
      await close();
      await database?.drop();
      rmSync(dir, { recursive: true });
    });
    const person = async (_place, id) => ({ id, name: "member", standing: "member", groups: [] });
    const platform = { name: "chat", messageChars: 2000, person };
    const settings = { access: defaultAccess(), agents: {} };
    const host = createHost({ db, log: memoryLog(), settings, platforms: [platform], wake() {} });
    const all = (table) => db.selectFrom(table).selectAll().execute();
    return {
      ...{ db, platform, all, host: { ...host, db, settings } },
      add: (more) => addSchedule(db, { id: "s", owner: "U1", nextAt: T, prompt: ODD, timing: hourly, place, ...more }),
      stored: async () => (await schedulesIn(db, "chat:C1"))[0],
    };
  }

  test("racing replicas fire once, and so does a week of missed times", async (context) => {
    const { host, add, all, stored } = await rig(context);
    await add();
    await fireDue(host, T - 1);
    expect(await all("inbox")).toEqual([]);
    await Promise.all([0, 1, 2, 3, 4].map((n) => fireDue(host, T + 7 * DAY + n)));
    expect((await all("inbox")).map(({ data }) => JSON.parse(data).prompt)).toEqual([ODD]);
    expect((await stored()).nextAt).toBe(T + 7 * DAY + HOUR);
    expect(await all("outbox")).toEqual([]);
  });

  test.for(["before", "after"])("a crash %s the trigger is stored fires once", async (when, context) => {
    const { host, add, all, stored } = await rig(context);
    await add({ timing: { at: T, timezone: "UTC" } });
    async function startTask(firing) {
      if (when === "after") await host.startTask(firing);
      throw new Error("crash");
    }
    await expect(fireDue({ ...host, startTask }, T)).rejects.toThrow("crash");
    await fireDue(host, T + MINUTE);
    expect(await all("inbox")).toHaveLength(1);
    expect(await stored()).toBeUndefined();
  });

  test("a firing that is still unread is not overlapped, and the channel is told once a day", async (context) => {
    const { host, add, all } = await rig(context);
    await add();
    for (const later of [0, HOUR, 2 * HOUR, DAY + HOUR]) await fireDue(host, T + later);
    expect(await all("inbox")).toHaveLength(1);
    expect(await all("outbox")).toHaveLength(2);
  });

  test("an owner who cannot be looked up delays only that firing", async (context) => {
    const { host, platform, add, all } = await rig(context);
    const { person } = platform;
    platform.person = () => Promise.reject(new Error("down"));
    await add();
    await add({ id: "configured", owner: null });
    await add({ id: "elsewhere", owner: null, place: { platform: "other", channel: "C1" } });
    await fireDue(host, T);
    expect(await all("inbox")).toHaveLength(1);
    platform.person = person;
    await fireDue(host, T + MINUTE);
    expect(await all("inbox")).toHaveLength(2);
  });

  test("where people cannot be looked up, none is made in chat, and one made earlier is paused", async (context) => {
    const { host, platform, add, all, stored } = await rig(context);
    const scope = { place, person: await platform.person(place, "U1") };
    delete platform.person;
    const asked = scheduleTools(host)[0].preview({ prompt: "Go.", cron: hourly.cron }, scope);
    await expect(asked).rejects.toThrow("cannot look people up on chat");
    await add();
    await fireDue(host, T);
    expect([await all("inbox"), (await stored()).paused]).toEqual([[], expect.stringContaining("cannot be looked up")]);
  });

  test("the settings are synced, keeping a missed time and a pause", async (context) => {
    const { db, host, all, stored } = await rig(context);
    const digest = { name: "digest", ...hourly, place, prompt: "old" };
    const sync = (...schedules) => Promise.all([1, 2].map(() => syncSchedules({ ...host, settings: { schedules } })));
    await sync(digest);
    await changeSchedule(db, await stored(), { nextAt: 5 });
    await sync({ ...digest, prompt: "new" });
    expect(await stored()).toMatchObject({ prompt: "new", nextAt: 5 });
    await sync({ ...digest, cron: "0 9 * * *" });
    expect((await stored()).nextAt % DAY).toBe(9 * HOUR);
    await changeSchedule(db, await stored(), { paused: "on request", nextAt: null });
    await sync(digest);
    expect(await stored()).toMatchObject({ paused: "on request", nextAt: null, timing: hourly });
    await sync({ ...digest, place: { platform: "other", channel: "C1" } });
    expect(await all("schedules")).toEqual([]);
    expect(host.log.lines.at(-1).message).toMatch(/other is not configured/);
    await sync(digest);
    await sync();
    expect(await all("schedules")).toEqual([]);
  });

  function rewindAt(db, now) {
    vi.useFakeTimers({ toFake: ["Date"], now });
    return rewindSchedules(db).finally(() => vi.useRealTimers());
  }

  test("once a clock that was ahead is corrected, the true time fires, once", async (context) => {
    const { db, host, add, all, stored } = await rig(context);
    await add();
    await fireDue(host, T + 400 * DAY);
    await db.deleteFrom("inbox").execute();
    await rewindAt(db, T - MINUTE);
    expect((await stored()).nextAt).toBe(T);
    await Promise.all([fireDue(host, T), fireDue(host, T + 1)]);
    expect(await all("inbox")).toHaveLength(1);
    expect(await rewindAt(db, T - 5 * MINUTE)).toBe(0);
    expect((await stored()).nextAt).toBe(T + HOUR);
  });

  test("a single time that was put off by a wrong clock comes back", async (context) => {
    const { db, host, platform, add, stored } = await rig(context);
    await add({ timing: { at: T, timezone: "UTC" } });
    platform.person = () => Promise.reject(new Error("down"));
    await fireDue(host, T + 400 * DAY);
    await rewindAt(db, T - HOUR);
    expect((await stored()).nextAt).toBe(T);
  });

  test("many schedules are synced in few commits, and in none when nothing changed", async (context) => {
    const { db, host, all } = await rig(context);
    const schedules = Array.from({ length: 1000 }, (_, n) => ({ name: `s${n}`, ...hourly, place, prompt: "Go." }));
    const commits = vi.spyOn(db, "transaction");
    for (const _ of [1, 2]) await syncSchedules({ ...host, settings: { schedules } });
    expect([(await all("schedules")).length, commits.mock.calls.length]).toEqual([1000, 5]);
  });

  test("a firing names its schedule's zone", async (context) => {
    const { host, add } = await rig(context);
    const startTask = vi.fn(host.startTask);
    await add({ timing: { ...hourly, timezone: "Asia/Kathmandu" } });
    await fireDue({ ...host, startTask }, T);
    expect(startTask).toHaveBeenCalledWith(expect.objectContaining({ timezone: "Asia/Kathmandu" }));
  });

  test("notes and playbooks keep any text, in their own channel", async (context) => {
    const { db } = await rig(context);
    const by = { author: "U1", authorName: ODD, at: T };
    const note = { id: "n", text: ODD, ...by };
    await addNote(db, "here", note);
    expect(await removeNote(db, "there", "n")).toBeUndefined();
    expect(await notesIn(db, "here")).toEqual([note]);

    const version = (name, version, more) => ({ name, version, description: ODD, body: ODD, ...by, ...more });
    for (const one of [version("a", 1), version("a", 2), version("b", 1), version("b", 2, { deleted: true })]) {
      expect(await addVersion(db, "here", one)).toBe(true);
    }
    expect(await addVersion(db, "here", version("a", 2))).toBe(false);
    await addVersion(db, "there", version("a", 3));
    expect(await playbooksIn(db, "here")).toEqual([version("a", 2)]);
  });
});
