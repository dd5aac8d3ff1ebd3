// The watches' rate under races, and what format 2 stored for schedules, watches and webhooks.

import { sql } from "kysely";
import { expect } from "vitest";
import { idFrom } from "../../src/lib/ids.ts";
import { ENGLISH } from "../../src/lib/language.ts";
import { MINUTE, SECOND } from "../../src/lib/limits.ts";
import { listSchedules } from "../../src/plugins/schedules/store.ts";
import { listSkips, markSkipped, wasHandled } from "../../src/plugins/watches/marks.ts";
import { admitWithinRate } from "../../src/plugins/watches/rate.ts";
import { postSkipNotice } from "../../src/plugins/watches/skips.ts";
import { isPaused } from "../../src/port/index.ts";
import { migrate } from "../../src/store/migrations.ts";
import { openStore, using } from "../../src/store/open.ts";
import { onBothStores } from "../support/stores.ts";
import { hostOn } from "./harness.ts";

const NOW = Date.now();
const place = { platform: "chat", channel: "C1" };
const watch = { name: 'disk: "full" 100%', place, owner: null, perMinute: 3 };
const postedAt = (at) => ({ at, author: { id: "U1" } });
const languageAt = () => ENGLISH;

onBothStores((test) => {
  test("racing replicas admit the same messages, and no more than the rate", async ({ db }) => {
    const admit = (n) => admitWithinRate(hostOn(db), watch, `m${n}`, postedAt(NOW + n * SECOND));
    const admitAll = () => Promise.all(Array.from({ length: 20 }, (_, n) => admit(n)));
    const [first, ...others] = await Promise.all([admitAll(), admitAll(), admitAll()]);
    expect(first.filter(Boolean)).toHaveLength(3);
    expect([...others, await admitAll()]).toEqual([first, first, first]);
  });

  test("the rate counts a minute on each side of a message, for its watch alone", async ({ db }) => {
    const admit = (offset, name = "a") =>
      admitWithinRate(hostOn(db), { name, perMinute: 1 }, `m${offset}`, postedAt(NOW + offset));
    const admitted = [];
    for (const offset of [0, MINUTE - 1, MINUTE, -MINUTE, -MINUTE - 1, 0]) admitted.push(await admit(offset));
    expect([...admitted, await admit(1, "b")]).toEqual([true, false, true, false, true, true, true]);
  });

  test("a reported skip is not listed again, and its message stays handled", async ({ db }) => {
    const texts = [];
    const host = { ...hostOn(db), languageAt, notify: async (_id, _place, text) => texts.push(text) };
    for (const mark of ["a", "b", "a"]) await markSkipped(host, mark, watch.name);
    await markSkipped(host, "c", "another");
    await db
      .updateTable("collections")
      .set({ due_at: NOW - MINUTE })
      .execute();
    await postSkipNotice(host, watch);
    expect(texts).toEqual([expect.stringContaining("I skipped 2 messages")]);
    expect([await listSkips(host, watch.name), await wasHandled(host, "a")]).toEqual([[], true]);
    expect(await listSkips(host, "another")).toHaveLength(1);
  });
});

onBothStores((base, engine) => {
  const test = base.extend({
    db: ({ location }, use) => using(openStore(location, { format: 2 }), ({ db }) => use(db)),
  });
  const insert = (db, table, rows) => db.insertInto(table).values(rows).execute();
  const stored = (name, key, value) => ({ id: JSON.stringify([name, key]), data: JSON.stringify(value) });

  test("format 2's schedules keep their owner, time and state, and lose their title", async ({ db }) => {
    const thread = { ...place, thread: "T1", private: true };
    const value = { prompt: "nul \0", timing: { at: NOW, timezone: "UTC" }, firing: "due:1", ownerName: "Ann" };
    const data = JSON.stringify({ ...value, place: { ...thread, title: "Ann's words" } });
    const paused = { channel: "chat:C1", owner: null, next_at: null, data: JSON.stringify({ place, paused: "why" }) };
    await insert(db, "schedules", [
      { id: "own", channel: "chat:T1", owner: "U1", next_at: NOW, data },
      ...Array.from({ length: 1100 }, (_, n) => ({ id: `s${n}`, ...paused })),
    ]);
    await migrate(db, engine);
    const host = hostOn(db);
    expect(await listSchedules(host, thread)).toEqual([
      { ...value, id: "own", version: 1, owner: "U1", nextAt: NOW, place: thread },
    ]);
    expect((await host.collection("schedules").get("own")).owner).toEqual({ platform: "chat", id: "U1" });
    expect(await listSchedules(host, place)).toMatchObject(
      Array(1100).fill({ owner: null, nextAt: null, paused: "why" }),
    );
  });

  test("format 2's pauses, marks, rate and unreported skips carry on", async ({ db }) => {
    const source = `watch:${watch.name}`;
    const upTo = NOW - 30 * MINUTE;
    await insert(db, "storage", [
      stored("paused", source, true),
      stored("paused", "webhook:alerts", true),
      stored("Paused", "watch:theirs", true),
      stored("watches", `skipped:${source}`, { at: upTo, upTo }),
    ]);
    await insert(db, "seen", [
      { id: "slack:1", at: NOW, person: "slack:U1" },
      { id: "watched:fired", at: NOW, person: null },
      ...[upTo, NOW - MINUTE, NOW - 2 * MINUTE].map((at) => ({
        id: `watched:${idFrom(at)}`,
        at,
        person: `skipped:${source}`,
      })),
      ...["a", "b", "c"].map((mark) => ({ id: `counted:watched:${mark}`, at: NOW, person: `counted:${source}` })),
    ]);
    await migrate(db, engine);

    const notices = [];
    const host = { ...hostOn(db), languageAt, notify: async (id, _place, text) => notices.push([id, text]) };
    const paused = [source, "webhook:alerts", "watch:theirs"].map((one) => isPaused(host, one));
    expect(await Promise.all(paused)).toEqual([true, true, false]);
    expect(await wasHandled(host, "fired")).toBe(true);
    const admitted = ["c", "new"].map((mark) => admitWithinRate(host, watch, mark, postedAt(NOW)));
    expect(await Promise.all(admitted)).toEqual([true, false]);
    await postSkipNotice(host, watch);
    expect(notices).toEqual([[`skipped:${source}:${upTo}`, expect.stringContaining("I skipped 2 messages")]]);
    expect((await sql`select id from seen`.execute(db)).rows).toEqual([{ id: "slack:1" }]);
  });
});
