import { expect } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { deleteExpiredRows, openCollection } from "../../src/store/collections.ts";
import { onBothStores } from "../support/stores.ts";

const LATER = Date.now() + 86_400_000;
const open = (db, name = "rota", namespace = "local") => openCollection(db, namespace, name);
const listKeys = async (rows, query) => (await rows.list(query)).map(({ key }) => key);
const countWinners = async (attempt) =>
  (await Promise.all(Array.from({ length: 12 }, (_, n) => attempt(n)))).filter(Boolean).length;

onBothStores((test) => {
  test("a put replaces the value and every label, and raises the version", async ({ db }) => {
    const rows = open(db);
    const labels = {
      owner: { platform: "slack", id: "U:1" },
      author: { platform: "my-chat", id: "nul \0", name: "half \ud83d" },
      channel: "slack:C1",
      expiresAt: LATER,
      dueAt: 0,
    };
    expect(await rows.get("a")).toBeUndefined();
    await rows.put("a", { text: "nul \0, half \ud83d" }, labels);
    expect(await rows.get("a")).toEqual({ key: "a", value: { text: "nul \0, half \ud83d" }, version: 1, ...labels });
    await rows.put("a", null);
    expect(await rows.list()).toEqual([{ key: "a", value: null, version: 2 }]);
    expect([await rows.delete("a"), await rows.delete("a"), await rows.get("a")]).toEqual([true, false, undefined]);
  });

  test("collections and namespaces share no rows", async ({ db }) => {
    const all = [open(db), open(db, "Rota"), open(db, "rota", "builtin"), open(db, "builtin/rota")];
    for (const [n, rows] of all.entries()) expect(await rows.put("a", n, { ifVersion: 0 })).toBe(true);
    await all[0].put("a", "changed", { ifVersion: 1 });
    await all[1].delete("a");
    const values = await Promise.all(all.map(async (rows) => (await rows.list()).map(({ value }) => value)));
    expect(values).toEqual([["changed"], [], [2], [3]]);
  });

  test("any key survives, sorts by code point, and is a literal prefix", async ({ db }) => {
    const rows = open(db);
    const sorted = [
      ...["", "\0", "\0a", "\x01", "\x010000", " ", "%", "%a", "'", "A", "\\", "_", "_a", "a", "a\0", "a ", "ab"],
      ...["a\u{10ffff}", `a${"\u{10ffff}".repeat(99)}`, "x".repeat(200), "é", "\ufeffa", "\uffff", "😀", "😀a"],
      "\u{10ffff}".repeat(100),
    ];
    for (const key of sorted.toReversed()) await rows.put(key, key);
    expect(await listKeys(rows)).toEqual(sorted);
    for (const key of sorted) {
      expect(await rows.get(key)).toEqual({ key, value: key, version: 1 });
      expect(await listKeys(rows, { prefix: key })).toEqual(sorted.filter((other) => other.startsWith(key)));
    }

    const halves = ["half \ud83d", "half \ude00", "half \ufffd"];
    for (const key of halves) await rows.put(key, key);
    expect(await listKeys(rows, { prefix: "half" })).toEqual(halves);
  });

  test("pages hold every matching row once", async ({ db }) => {
    const rows = open(db);
    const wanted = ["k\0", "k1", "k2", "kB", "ka", "k😀", "k😀😀"];
    for (const key of [...wanted, "j", "l"]) await rows.put(key, 1, { channel: "slack:C1" });
    await rows.put("k3", 1, { channel: "slack:C11" });
    await rows.put("k4", 1);
    const pages = [];
    do {
      const after = pages.at(-1)?.at(-1);
      pages.push(await listKeys(rows, { prefix: "k", channel: "slack:C1", after, limit: 3 }));
    } while (pages.at(-1).length);
    expect(pages).toEqual([wanted.slice(0, 3), wanted.slice(3, 6), wanted.slice(6), []]);
    expect(await rows.list({ limit: 0 })).toEqual([]);
  });

  test("due rows are listed earliest first", async ({ db }) => {
    const rows = open(db);
    for (const [key, dueAt] of Object.entries({ a: 30, b: 10, c: 31, d: undefined, e: 10.5 })) {
      await rows.put(key, 1, { dueAt });
    }
    expect(await listKeys(rows, { dueBy: 30 })).toEqual(["b", "e", "a"]);
    expect(await listKeys(rows, { dueBy: 30, limit: 1 })).toEqual(["b"]);
  });

  test("of several callers that create, change or delete a row, one wins", async ({ db }) => {
    const rows = open(db);
    expect(await rows.put("a", 0, { ifVersion: 1 })).toBe(false);
    expect(await countWinners((n) => rows.put("a", n, { ifVersion: 0 }))).toBe(1);
    expect(await countWinners((n) => rows.put("a", n, { ifVersion: 1 }))).toBe(1);
    expect(await countWinners((n) => rows.put("a", n))).toBe(12);
    expect((await rows.get("a")).version).toBe(14);
    expect(await countWinners(() => rows.delete("a"))).toBe(1);
  });

  test("compare-and-set loses no update under contention", async ({ db }) => {
    const rows = open(db);
    await countWinners(async () => {
      for (let written = false; !written; ) {
        const { value = 0, version = 0 } = (await rows.get("count")) ?? {};
        written = await rows.put("count", value + 1, { ifVersion: version });
      }
    });
    expect(await rows.get("count")).toMatchObject({ value: 12, version: 12 });
  });

  test("an expired row is absent before it is deleted", async ({ db }) => {
    const rows = open(db);
    for (const key of ["expired", "lock"]) await rows.put(key, 1, { expiresAt: Date.now() - 1, dueAt: 0 });
    expect([await rows.get("expired"), await rows.list(), await rows.list({ dueBy: 1 })]).toEqual([undefined, [], []]);
    expect([await rows.delete("expired"), await rows.put("expired", 2, { ifVersion: 1 })]).toEqual([false, false]);
    expect(await countWinners((n) => rows.put("lock", n, { ifVersion: 0, expiresAt: LATER }))).toBe(1);
    // The writer of the expired row must not be able to overwrite its successor.
    expect(await rows.put("lock", "stale", { ifVersion: 1 })).toBe(false);

    await rows.put("kept", 1);
    await deleteExpiredRows(db, Date.now());
    const stored = await db.selectFrom("collections").select("key").orderBy("key").execute();
    expect(stored).toEqual([{ key: "kept" }, { key: "lock" }]);
  });

  test("a wrong key, value, label or query is refused, and nothing is written", async ({ db }) => {
    const rows = open(db);
    for (const labels of [
      { ownr: { platform: "slack", id: "U1" } },
      { owner: "U1" },
      { owner: { id: "U1" } },
      { owner: { platform: "Slack", id: "U1" } },
      { owner: { platform: "slack", id: "" } },
      { author: { platform: "slack", id: "U1" } },
      { channel: { platform: "slack", channel: "C1" } },
      { channel: "" },
      { expiresAt: new Date() },
      { expiresAt: Number.NaN },
      { dueAt: Infinity },
      { ifVersion: -1 },
      { ifVersion: "1" },
    ]) {
      await expect(rows.put("a", 1, labels), JSON.stringify(labels)).rejects.toThrow(/wrong label/);
    }
    for (const key of [1, undefined, "x".repeat(201)]) await expect(rows.put(key, 1)).rejects.toThrow(/wrong key/);
    for (const value of [undefined, () => {}, "x".repeat(LIMITS.storedValueChars)]) {
      await expect(rows.put("a", value)).rejects.toThrow(/cannot be stored/);
    }
    for (const query of [{ prefx: "a" }, { limit: -1 }, { limit: 1.5 }, { after: "a", dueBy: 1 }]) {
      await expect(rows.list(query), JSON.stringify(query)).rejects.toThrow(/wrong query/);
    }
    expect(() => openCollection(db, "local", undefined)).toThrow(/wrong name/);
    expect(await rows.list()).toEqual([]);
  });
});
