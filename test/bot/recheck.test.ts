// The pace of the background recheck, with two replicas on one store and a platform whose clock the test moves.
import { expect, onTestFinished, test } from "vitest";
import { BackgroundRecheck } from "../../src/bot/inbox/recheck.ts";
import { SendError } from "../../src/port/platform.ts";
import { openStore } from "../../src/store/open.ts";
import { markUnheard, nextUnheard, touchThread } from "../../src/store/threads.ts";
import { memoryLog } from "../support/log.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";

const MINUTE = 60_000;

test.for(["sqlite", "postgres"])("on %s, replicas share one pace, and a fault blocks no other", async (engine, t) => {
  if (engine === "postgres") needPostgres(t);
  const database = engine === "postgres" ? await freshDatabase() : undefined;
  const { db, close } = await openStore(database ? { url: database.url } : { file: ":memory:" });
  onTestFinished(() => close().then(database?.drop));
  for (const createdAt of [1, 2, 3]) {
    const id = `t${createdAt}`;
    await touchThread(db, { id, place: { platform: "chat", channel: "c", thread: id }, createdAt });
    const post = { marker: id, thread: id, state: "sent", stoppable: 0, message: id, at: 0 };
    await db.insertInto("outbox").values(post).execute();
  }
  await markUnheard(db, "chat", 0);
  const asked = [];
  let now = 0;
  async function changes([{ id }]) {
    if (asked.push(id) === 1) throw new SendError("rate-limit", "Too many calls.", "", MINUTE);
    return { deleted: [], edited: [] };
  }
  const platform = { name: "chat", now: () => now, changes };
  const replicas = [1, 2].map(() => new BackgroundRecheck({ db, settings: {}, platform, log: memoryLog() }));
  async function after(minutes) {
    now += minutes * MINUTE;
    await Promise.all(replicas.map((replica) => replica.step()));
    return asked.join(" ");
  }
  expect([await after(0), await after(9), await after(2), await after(0)]).toEqual(["t3", "t3", "t3 t2", "t3 t2"]);
  expect([await after(15), await after(15), await after(15)].at(-1)).toBe("t3 t2 t1 t3");
  expect(await nextUnheard(db, "chat")).toBeUndefined();
});
