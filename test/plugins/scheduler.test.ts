import { expect, vi } from "vitest";
import { createHosts } from "../../src/bot/host/index.ts";
import { defaultAccess } from "../../src/config/settings.ts";
import { unpack } from "../../src/lib/language.ts";
import { DAY, HOUR, MINUTE } from "../../src/lib/limits.ts";
import { rewindSchedules } from "../../src/plugins/schedules/clock.ts";
import { fireDue } from "../../src/plugins/schedules/scheduler.ts";
import { addSchedule, changeSchedule, listSchedules } from "../../src/plugins/schedules/store.ts";
import { syncSchedules } from "../../src/plugins/schedules/sync.ts";
import { scheduleTools } from "../../src/plugins/schedules/tools.ts";
import { RESTORED_AT, storedCursors } from "../../src/store/cursors.ts";
import { memoryLog } from "../support/log.ts";
import { runTool } from "../support/run-tool.ts";
import { onBothStores } from "../support/stores.ts";

const T = Date.parse("2027-01-05T09:00Z");
const place = { platform: "chat", channel: "C1" };
const settings = {
  access: defaultAccess(),
  language: "en",
  channels: {},
  agents: {},
  http: { host: "127.0.0.1", port: 0 },
};
const hourly = { cron: "0 * * * *", timezone: "UTC" };
const ODD = "nul \0, half \ud83d";

onBothStores((test) => {
  /** The scheduler and the real inbox, with nobody to run the threads. */
  function rig(db) {
    const person = async (_place, id) => ({ id, name: "member", standing: "member", groups: [] });
    const platform = { name: "chat", messageChars: 2000, person };
    const host = createHosts({ db, log: memoryLog(), settings, platforms: [platform], wake() {} })("builtin", () => []);
    const all = (table) => db.selectFrom(table).selectAll().execute();
    return {
      ...{ platform, all, host },
      add: (more) =>
        addSchedule(host, { id: "s", owner: "U1", nextAt: T, prompt: ODD, timing: hourly, place, ...more }),
      stored: async () => (await listSchedules(host, place))[0],
    };
  }

  test("racing replicas fire once, and so does a week of missed times", async ({ db }) => {
    const { host, add, all, stored } = rig(db);
    await add();
    await fireDue(host, T - 1);
    expect(await all("inbox")).toEqual([]);
    await Promise.all([0, 1, 2, 3, 4].map((n) => fireDue(host, T + 7 * DAY + n)));
    expect((await all("inbox")).map(({ data }) => JSON.parse(data).prompt)).toEqual([ODD]);
    expect((await stored()).nextAt).toBe(T + 7 * DAY + HOUR);
    expect(await all("outbox")).toEqual([]);
  });

  test.for(["before", "after"])("a crash %s the trigger is stored fires once", async (when, { db }) => {
    const { host, add, all, stored } = rig(db);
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

  test("a time from before a restore is skipped, and a schedule that runs once is paused", async ({ db }) => {
    const { host, add, all } = rig(db);
    await add();
    await add({ id: "once", timing: { at: T, timezone: "UTC" } });
    await storedCursors(db).set(RESTORED_AT, String(T + MINUTE));
    await fireDue(host, T + 2 * MINUTE);
    expect(await all("inbox")).toEqual([]);
    expect(await all("outbox")).toMatchObject([{ content: expect.stringContaining("restored from a backup") }]);
    await fireDue(host, T + HOUR);
    expect(await all("inbox")).toHaveLength(1);
  });

  test("a firing that is still unread is not overlapped, and the channel is told once a day", async ({ db }) => {
    const { host, add, all } = rig(db);
    await add();
    for (const later of [0, HOUR, 2 * HOUR, DAY + HOUR]) await fireDue(host, T + later);
    expect(await all("inbox")).toHaveLength(1);
    expect(await all("outbox")).toHaveLength(2);
  });

  test("an owner who cannot be looked up delays only that firing", async ({ db }) => {
    const { host, platform, add, all } = rig(db);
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

  test("where people cannot be looked up, none is made in chat, and one made earlier is paused", async ({ db }) => {
    const { host, platform, add, all, stored } = rig(db);
    const scope = { place, person: await platform.person(place, "U1") };
    delete platform.person;
    const asked = scheduleTools(host)[0].preview({ prompt: "Go.", cron: hourly.cron }, scope);
    await expect(asked).rejects.toThrow("cannot look people up on chat");
    await add();
    await fireDue(host, T);
    expect([await all("inbox"), String(unpack((await stored()).paused))]).toEqual([
      [],
      expect.stringContaining("cannot be looked up"),
    ]);
  });

  test("the settings are synced, keeping a missed time and a pause", async ({ db }) => {
    const { host, all, stored } = rig(db);
    const digest = { name: "digest", ...hourly, place, prompt: "old" };
    const sync = (...options) => Promise.all([1, 2].map(() => syncSchedules({ ...host, options })));
    await sync(digest);
    await changeSchedule(host, await stored(), { nextAt: 5 });
    await sync({ ...digest, prompt: "new" });
    expect(await stored()).toMatchObject({ prompt: "new", nextAt: 5 });
    await sync({ ...digest, cron: "0 9 * * *" });
    expect((await stored()).nextAt % DAY).toBe(9 * HOUR);
    await changeSchedule(host, await stored(), { paused: "on request", nextAt: null });
    await sync(digest);
    expect(await stored()).toMatchObject({ paused: "on request", nextAt: null, timing: hourly });
    await sync({ ...digest, place: { platform: "other", channel: "C1" } });
    expect(await all("collections")).toEqual([]);
    expect(host.log.lines.at(-1).message).toMatch(/other is not configured/);
    await sync(digest);
    await sync();
    expect(await all("collections")).toEqual([]);
  });

  function rewindAt(host, now) {
    vi.useFakeTimers({ toFake: ["Date"], now });
    return rewindSchedules(host).finally(() => vi.useRealTimers());
  }

  test("once a clock that was ahead is corrected, the true time fires, once", async ({ db }) => {
    const { host, add, all, stored } = rig(db);
    await add();
    await fireDue(host, T + 400 * DAY);
    await db.deleteFrom("inbox").execute();
    await rewindAt(host, T - MINUTE);
    expect((await stored()).nextAt).toBe(T);
    await Promise.all([fireDue(host, T), fireDue(host, T + 1)]);
    expect(await all("inbox")).toHaveLength(1);
    expect(await rewindAt(host, T - 5 * MINUTE)).toBe(0);
    expect((await stored()).nextAt).toBe(T + HOUR);
  });

  test("a single time that was put off by a wrong clock comes back", async ({ db }) => {
    const { host, platform, add, stored } = rig(db);
    await add({ timing: { at: T, timezone: "UTC" } });
    platform.person = () => Promise.reject(new Error("down"));
    await fireDue(host, T + 400 * DAY);
    await rewindAt(host, T - HOUR);
    expect((await stored()).nextAt).toBe(T);
  });

  test("many schedules are synced in concurrent batches, and not written when nothing changed", async ({ db }) => {
    const { host } = rig(db);
    const options = Array.from({ length: 1000 }, (_, n) => ({ name: `s${n}`, ...hourly, place, prompt: "Go." }));
    const rows = host.collection("schedules");
    const writes = { total: 0, open: 0, mostOpen: 0 };
    function put(...args) {
      writes.total++;
      writes.mostOpen = Math.max(writes.mostOpen, ++writes.open);
      return rows.put(...args).finally(() => writes.open--);
    }
    for (const _ of [1, 2]) await syncSchedules({ ...host, options, collection: () => ({ ...rows, put }) });
    expect([(await rows.list()).length, writes.total, writes.mostOpen]).toEqual([1000, 1000, 200]);
  });

  test("a firing names its schedule's zone", async ({ db }) => {
    const { host, add } = rig(db);
    const startTask = vi.fn(host.startTask);
    await add({ timing: { ...hourly, timezone: "Asia/Kathmandu" } });
    await fireDue({ ...host, startTask }, T);
    expect(startTask).toHaveBeenCalledWith(expect.objectContaining({ timezone: "Asia/Kathmandu" }));
  });

  test("due schedules of a platform that is not served stay due, and hold up no other", async ({ db }) => {
    const { host, add, all } = rig(db);
    const elsewhere = { owner: null, nextAt: T - HOUR, place: { platform: "other", channel: "C1" } };
    await Promise.all(Array.from({ length: 120 }, (_, n) => add({ id: `other${n}`, ...elsewhere })));
    await add();
    await fireDue(host, T);
    expect(await all("inbox")).toHaveLength(1);
    expect((await listSchedules(host)).filter(({ nextAt }) => nextAt === T - HOUR)).toHaveLength(120);
  });

  test("one made in a private thread has the labels that erase goes by, and no title", async ({ db }) => {
    const { host, platform, all } = rig(db);
    const thread = { ...place, thread: "T1", private: true, title: "someone's words" };
    const context = { place: thread, person: await platform.person(place, "U1"), signal: new AbortController().signal };
    await runTool(scheduleTools(host)[0], { prompt: "Go.", cron: hourly.cron, at: "", remind: "" }, context);
    const rows = await all("collections");
    expect(rows).toMatchObject([{ owner: "chat:U1", channel: "chat:T1" }]);
    expect(JSON.parse(rows[0].data).place).toEqual({ ...place, thread: "T1", private: true });
  });
});
