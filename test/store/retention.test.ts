import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DAY } from "../../src/lib/limits.ts";
import { addInput } from "../../src/store/inbox.ts";
import { putMessage } from "../../src/store/outbox.ts";
import { channelWorkspace, sharedWorkspace, threadWorkspace } from "../../src/store/place.ts";
import { removeOldThreads } from "../../src/store/retention.ts";
import { touchThread } from "../../src/store/threads.ts";
import { addWait, settleWait } from "../../src/store/waits.ts";
import { asked, onBothEngines, person, put, seed, siteOn } from "../cli/data/harness.ts";

const daysAgo = (days) => ({ at: Date.now() - days * DAY });
const sweep = ({ db, dataDir }, retentionDays, own = {}) => {
  const channels = Object.entries(own).map(([id, retentionDays]) => [id, { limits: { retentionDays } }]);
  return removeOldThreads(db, { dataDir, limits: { retentionDays }, channels: Object.fromEntries(channels) });
};
const left = async (db) => (await db.selectFrom("threads").select("id").execute()).map(({ id }) => id).sort();

onBothEngines((engine) => {
  test("old threads go with their files, and a channel's files with its last thread", async (context) => {
    const site = await siteOn(engine, context);
    const files = {};
    const threads = {
      "slack:C1:1": 40,
      "slack:C1:2": 20,
      "slack:C2:1": 40,
      "slack:C2:private": 1,
      "slack:C1:private2": 40,
    };
    for (const [id, days] of Object.entries(threads)) {
      const entries = [asked(person("U1"), "hello")];
      const place = await seed(site.db, id, entries, { ...daysAgo(days), private: id.includes("private") });
      files[id] = [threadWorkspace(site.dataDir, place, id), channelWorkspace(site.dataDir, place)].map((folder) =>
        put(join(folder, "file.txt")),
      );
    }
    const shared = put(join(sharedWorkspace(site.dataDir), "handbook.txt"));

    expect(await sweep(site, null)).toBe(0);
    expect(await sweep(site, 1e12)).toBe(0);
    expect(await sweep(site, 30)).toBe(3);
    expect(await site.db.selectFrom("history").select("thread").execute()).toHaveLength(2);
    expect(Object.values(files).map((paths) => paths.map(existsSync))).toEqual([
      [false, true],
      [true, true],
      [false, false],
      [true, true],
      [false, false],
    ]);
    expect(existsSync(shared)).toBe(true);
  });

  test("a channel's own days win, whether shorter, longer or null", async (context) => {
    const site = await siteOn(engine, context);
    for (const channel of ["short", "long", "never", "usual", "unset"]) {
      for (const days of [2, 40]) await seed(site.db, `slack:${channel}:${days}`, [], daysAgo(days));
    }
    expect(await sweep(site, null, { short: 0.5 })).toBe(2);
    expect(await sweep(site, 30, { long: 60, never: null, unset: undefined })).toBe(2);
    const kept = ["long:2", "long:40", "never:2", "never:40", "unset:2", "usual:2"];
    expect(await left(site.db)).toEqual(kept.map((id) => `slack:${id}`));
  });

  test("a thread that has work stays, but not for what may wait for ever", async (context) => {
    const site = await siteOn(engine, context);
    const { db } = site;
    const waits = ["approval", "form", "question", "sign-in", "retry", "limit", "pressed"];
    for (const name of [...waits, "due", "unread", "unsent", "context"])
      await seed(db, `slack:C1:${name}`, [], daysAgo(9));
    for (const name of waits)
      await addWait(db, name, `slack:C1:${name}`, { kind: name === "pressed" ? "retry" : name });
    await settleWait(db, "pressed", { choice: "retry" });
    await db.updateTable("threads").set({ due_at: Date.now() }).where("id", "=", "slack:C1:due").execute();
    await addInput(db, "slack:C1:unread", { kind: "stop", by: person("U1") });
    await putMessage(db, "slack:C1:unsent", "marker", { text: "owed" });
    await addInput(db, "slack:C1:context", {
      kind: "message",
      request: false,
      message: { author: person("U1"), text: "aside" },
    });

    const settings = { dataDir: site.dataDir, limits: { retentionDays: 1 }, channels: {} };
    expect(await removeOldThreads(db, settings, daysAgo(9).at)).toBe(0);
    expect(await sweep(site, 1)).toBe(5);
    const kept = ["approval", "due", "form", "pressed", "unread", "unsent"];
    expect(await left(db)).toEqual(kept.map((name) => `slack:C1:${name}`));
  });

  test("the bot works on during a large sweep, and a thread that comes back to life stays", async (context) => {
    const site = await siteOn(engine, context);
    const { at } = daysAgo(9);
    const rows = Array.from({ length: 600 }, (_, n) => ({
      ...{ id: `slack:C1:${1000 + n}`, platform: "slack", channel: "C1", participants: "[]", state: "{}" },
      ...{ place: JSON.stringify({ platform: "slack", channel: "C1" }), created_at: at, active_at: at },
    }));
    await site.db.insertInto("threads").values(rows).execute();
    const sweeping = sweep(site, 1);
    while ((await left(site.db)).length === rows.length) await new Promise(setImmediate);
    const { id, place } = rows[499];
    await touchThread(site.db, { id, place: JSON.parse(place), createdAt: at });
    expect(await sweeping).toBe(599);
    expect(await left(site.db)).toEqual([id]);
  });
});
