import { readFileSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { sql } from "kysely";
import { expect } from "vitest";
import { readText } from "../../src/store/blobs.ts";
import { storedCredentials } from "../../src/store/credentials.ts";
import { storedCursors } from "../../src/store/cursors.ts";
import { appendEntries, readHistory } from "../../src/store/history.ts";
import { addInput, unreadInputs } from "../../src/store/inbox.ts";
import { commitLeased } from "../../src/store/lease.ts";
import { formatOf, MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { openStore } from "../../src/store/open.ts";
import { markSent, nextMessages, putMessage } from "../../src/store/outbox.ts";
import { countRequests, markSeen, wasSeen } from "../../src/store/seen.ts";
import { claimThread, LeaseLost, releaseThread, takeDue, touchThread } from "../../src/store/threads.ts";
import { addCharges, spentToday } from "../../src/store/usage.ts";
import { addWait, getWait, settleWait } from "../../src/store/waits.ts";
import { saveText } from "../support/blobs.ts";
import { onBothStores } from "../support/stores.ts";

const thread = { id: "t", place: { platform: "slack", channel: "C", thread: "1.0" }, createdAt: 1 };
const LATER = Date.now() + 86_400_000;
const winners = async (attempts) => (await Promise.all(attempts)).filter(Boolean);

onBothStores((test, engine) => {
  test("any text survives", async ({ db }) => {
    await touchThread(db, thread);
    const texts = ["nul \0 \\u0000", "half \ud83d", "'; drop table threads; --", "ü😀".repeat(2 ** 20)];
    for (const [n, text] of texts.entries()) {
      await appendEntries(db, "t", [{ seq: n, entry: { kind: "notice", text } }]);
      await saveText(db, "t", `id${n}`, text);
      await addInput(db, "t", { kind: "trigger", prompt: text });
      await putMessage(db, "t", `m${n}`, { text });
      const [message] = await nextMessages(db, "t");
      await markSent(db, message);
      const read = [
        (await readHistory(db, "t", n))[0].text,
        (await unreadInputs(db, "t"))[n].prompt,
        message.content.text,
      ];
      expect(read.map((one) => one === text)).toEqual([true, true, true]);
      // Half a character becomes a replacement of the same length, as it would for the model.
      expect((await readText(db, "t", `id${n}`)).text === text.toWellFormed()).toBe(true);
    }
    expect(await nextMessages(db, "t")).toEqual([]);
  });

  test("any range of a long text reads as it would in memory", async ({ db }) => {
    await touchThread(db, thread);
    const text = `a${"ü😀".repeat(2 ** 20)}`;
    await saveText(db, "t", "long", text);
    for (const from of [0, 2 ** 20 - 7, 2 ** 20, 2 ** 21 - 2, text.length - 5, text.length + 5]) {
      expect(await readText(db, "t", "long", from, from + 20)).toEqual({
        text: text.slice(from, from + 20),
        length: text.length,
      });
    }
    expect(await readText(db, "t", "other")).toBeUndefined();
  });

  test.runIf(engine === "sqlite")(
    "a write that met a locked file leaves the connection usable",
    async ({ db, location }) => {
      const other = await openStore(location);
      await other.db.transaction().execute(async (trx) => {
        await touchThread(trx, thread);
        await expect(takeDue(db, LATER, ["slack"])).rejects.toThrow("locked");
        await expect(commitLeased(db, { id: "t", epoch: 0 }, [])).rejects.toThrow("locked");
        await readHistory(db, "t", 0);
      });
      expect(await takeDue(db, LATER, ["slack"])).toEqual(["t"]);
      await other.close();
    },
  );

  test("a write that waits for another connection's lock does not block the process", async ({ db, location }) => {
    const other = await openStore(location);
    let waiting;
    await other.db.transaction().execute(async (trx) => {
      await touchThread(trx, thread);
      waiting = takeDue(db, LATER, ["slack"]);
      // Two turns of the event loop let that write begin.
      await nextTurn();
      await nextTurn();
    });
    await waiting;
    expect(await claimThread(db, "t")).toMatchObject({ id: "t" });
    await other.close();
  });

  test("a commit is whole or nothing", async ({ db }) => {
    await touchThread(db, thread);
    const [old, current] = [await claimThread(db, "t"), await claimThread(db, "t")];
    const put = (marker) => ({ type: "put-message", marker, content: { text: marker } });
    const wait = { type: "add-wait", id: "w", wait: { kind: "retry" } };
    await expect(commitLeased(db, old, [put("a"), wait])).rejects.toThrow(LeaseLost);
    await expect(commitLeased(db, current, [put("b"), wait, wait])).rejects.toThrow(/unique/i);
    expect([await nextMessages(db, "t"), await getWait(db, "w")]).toEqual([[], undefined]);

    await commitLeased(db, current, [put("c"), wait, put("d")]);
    expect((await nextMessages(db, "t")).map(({ content }) => content.text)).toEqual(["c", "d"]);
    expect(await getWait(db, "w")).toMatchObject({ kind: "retry" });
  });

  test("a message's first attempt is stored with it, and never replaces a draft's", async ({ db }) => {
    await touchThread(db, thread);
    const attempt = { text: "Done.", nonce: "n", at: 1 };
    const put = (marker) => ({ type: "put-message", marker, content: { text: "Done." }, attempt });
    await commitLeased(db, await claimThread(db, "t"), [{ type: "add-draft", marker: "a" }, put("a"), put("b")]);
    expect((await nextMessages(db, "t")).map((message) => message.attempt)).toEqual([undefined, attempt]);
  });

  test("a run that was taken over can write nothing", async ({ db }) => {
    await touchThread(db, thread);
    const [old, current] = [await claimThread(db, "t"), await claimThread(db, "t")];
    const write = (text) => [{ type: "append-entry", seq: 0, entry: { kind: "notice", text } }];
    await expect(commitLeased(db, old, write("old"))).rejects.toThrow(LeaseLost);
    await releaseThread(db, old, null);
    await commitLeased(db, current, write("current"));
    expect(await readHistory(db, "t", 0)).toEqual([{ kind: "notice", text: "current" }]);
    expect(await takeDue(db, LATER, ["slack"])).toEqual(["t"]);
  });

  test("a thread stays due if anything arrived during its run", async ({ db }) => {
    await touchThread(db, thread);
    const run = await claimThread(db, "t");
    await touchThread(db, thread);
    await releaseThread(db, run, null);
    expect([await takeDue(db, LATER, ["discord"]), await takeDue(db, LATER, ["slack"])]).toEqual([[], ["t"]]);
    await releaseThread(db, await claimThread(db, "t"), null);
    expect([await takeDue(db, LATER, ["slack"]), await claimThread(db, "t")]).toEqual([[], undefined]);
  });

  test("of many at once, one settles a wait, sees an id, or takes a credential", async ({ db }) => {
    await touchThread(db, thread);
    await addWait(db, "w", "t", { kind: "retry" });
    const many = (attempt) => winners(["a", "b", "c", "d"].map(attempt));
    const [choice, ...others] = await many(async (choice) => (await settleWait(db, "w", { choice })) && choice);
    expect([(await getWait(db, "w")).answer, others]).toEqual([{ choice }, []]);
    expect(await many(() => markSeen(db, ["one", "two"], 1))).toHaveLength(1);
    expect(await many(() => storedCursors(db).claim("click"))).toHaveLength(1);
    const credentials = storedCredentials(db);
    expect(await many((value) => credentials.swap("o", "k", undefined, value))).toHaveLength(1);
    const held = await credentials.get("o", "k");
    expect(await many((value) => credentials.swap("o", "k", held, `new ${value}`))).toHaveLength(1);
    expect(await many(() => credentials.take("o", "k"))).toHaveLength(1);
  });

  test("an expired credential reads as absent", async ({ db }) => {
    const credentials = storedCredentials(db);
    await credentials.set("o", "k", "old", 1);
    expect([await credentials.get("o", "k"), await credentials.swap("o", "k", "old", "x")]).toEqual([undefined, false]);
    expect([await credentials.swap("o", "k", undefined, "new"), await credentials.get("o", "k")]).toEqual([
      true,
      "new",
    ]);
  });

  test("a message that changed while it was being sent goes out again", async ({ db }) => {
    await touchThread(db, thread);
    await putMessage(db, "t", "m", { text: "open" });
    const [sending] = await nextMessages(db, "t");
    await putMessage(db, "t", "m", { text: "settled" });
    await markSent(db, sending);
    expect((await nextMessages(db, "t"))[0].content).toEqual({ text: "settled" });
  });

  test("a query that meets the closing of the store does not end the process", async ({ location }) => {
    const { db, close } = await openStore(location);
    await markSeen(db, ["its statement is cached from here on"], 1);
    await nextTurn();
    const late = Promise.allSettled(["a", "b", "c"].map((id) => markSeen(db, [id], 1)));
    await nextTurn();
    await close();
    expect(await late).toHaveLength(3);
  });

  test("of transactions at once, each fails alone, and what has resolved is there for other processes", async ({
    db,
    location,
  }) => {
    const other = await openStore(location);
    const write = async (id) => {
      await db.transaction().execute(async (trx) => {
        await markSeen(trx, [id], 1);
        if (id === "b") await sql`insert into nowhere values (1)`.execute(trx);
      });
      return wasSeen(other.db, [id]);
    };
    const outcomes = await Promise.allSettled(["a", "b", "c"].map(write));
    expect(outcomes.map(({ value }) => value)).toEqual([true, undefined, true]);
    expect(await wasSeen(other.db, ["b"])).toBe(false);
    await other.close();
  });

  test("more inputs and entries than one statement takes keep their order", async ({ db }) => {
    await touchThread(db, thread);
    const texts = Array.from({ length: 48 }, (_, n) => String(n));
    for (const prompt of texts) await addInput(db, "t", { kind: "trigger", prompt });
    await appendEntries(
      db,
      "t",
      texts.map((text, seq) => ({ seq, entry: { kind: "notice", text } })),
    );
    expect((await unreadInputs(db, "t")).map(({ prompt }) => prompt)).toEqual(texts);
    expect((await readHistory(db, "t", 0)).map(({ text }) => text)).toEqual(texts);
  });

  if (engine === "sqlite") {
    test("when a full disk undoes a shared commit, nobody is told that their write is stored", async ({ db }) => {
      await touchThread(db, thread);
      const { rows } = await sql`pragma page_count`.execute(db);
      await sql.raw(`pragma max_page_count = ${rows[0].page_count + 5}`).execute(db);
      const outcomes = await Promise.allSettled([
        markSeen(db, ["a"], 1),
        addInput(db, "t", { kind: "trigger", prompt: "x".repeat(2 ** 20) }),
        markSeen(db, ["b"], 1),
      ]);
      expect(outcomes[1].reason.message).toMatch(/full/);
      const stored = [await wasSeen(db, ["a"]), false, await wasSeen(db, ["b"])];
      expect(outcomes.map(({ status }) => status === "fulfilled")).toEqual(stored);
      expect(await markSeen(db, ["c"], 1)).toBe(true);
    });
  }

  test("tokens and requests are counted by person and channel", async ({ db }) => {
    for (const [n, [person, channel]] of ["pa", "pa", "pb", "qa"].entries()) {
      const charge = { usage: { input: 10 ** n, output: 0, cost: n % 2 ? n / 4 : undefined }, model: "m" };
      await addCharges(db, { person, channel }, [charge, { ...charge, usage: { input: 0, output: 0 } }]);
      await markSeen(db, [`id${n}`, `alias${n}`], n ? 100_000 : 0, { person, channel });
    }
    const sender = { person: "p", channel: "a" };
    expect(await spentToday(db, sender)).toEqual({
      bot: { tokens: 1111, unpriced: 101, cost: 1 },
      channel: { tokens: 1011, unpriced: 1, cost: 1 },
      person: { tokens: 111, unpriced: 101, cost: 0.25 },
      personInChannel: { tokens: 11, unpriced: 1, cost: 0.25 },
    });
    expect(await countRequests(db, sender, 100_000)).toEqual({ person: 2, channel: 2 });
  });

  test("a migration that fails leaves nothing behind, and one that works keeps the data", async ({ db }) => {
    await touchThread(db, thread);
    const next = (...statements) => [...MIGRATIONS, () => ["create table extra (id text)", ...statements]];
    await expect(migrate(db, engine, next("nonsense"))).rejects.toThrow();
    expect(await formatOf(db, engine)).toBe(MIGRATIONS.length);
    await migrate(db, engine, next());
    expect(await takeDue(db, LATER, ["slack"])).toEqual(["t"]);
  });

  test("a store from a newer version is refused untouched", async ({ location }) => {
    const store = await openStore(location);
    await sql`insert into format values (99)`.execute(store.db);
    if (location.file) await sql`pragma journal_mode = delete`.execute(store.db);
    await store.close();
    const bytes = () => location.file && readFileSync(location.file).toString("base64");
    const before = bytes();
    await expect(openStore(location)).rejects.toMatchObject({
      code: "store-newer",
      message: expect.stringContaining("99"),
    });
    expect(bytes()).toBe(before);
  });

  if (engine !== "postgres") return;

  test("replicas may start together", async ({ location }) => {
    const stores = await Promise.all([1, 2, 3].map(() => openStore(location)));
    expect(await formatOf(stores[0].db, engine)).toBe(MIGRATIONS.length);
    await Promise.all(stores.map((store) => store.close()));
  });
});
