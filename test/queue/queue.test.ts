import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import { expect } from "vitest";
import { bullQueue } from "../../src/queue/bullmq.ts";
import { localQueue } from "../../src/queue/local.ts";
import { memoryLog } from "../support/log.ts";
import { onBothStores } from "../support/stores.ts";
import { deferred, until } from "../support/until.ts";

const queueAt = ({ url }, concurrency) => (url ? bullQueue(url, concurrency, memoryLog()) : localQueue(concurrency));

/** A started dispatcher whose runs last until `gate` resolves. */
async function started(location, concurrency, seen = { runs: [], nudges: [], active: [], gate: deferred() }) {
  const dispatcher = await queueAt(location, concurrency);
  await dispatcher.start(
    async (thread) => {
      seen.runs.push(seen.active.includes(thread) ? `${thread} twice at once` : thread);
      seen.active.push(thread);
      await seen.gate.promise;
      seen.active.splice(seen.active.indexOf(thread), 1);
    },
    (thread) => seen.nudges.push(thread),
  );
  return { dispatcher, seen, ...seen };
}

onBothStores((test, engine) => {
  test("a thread has one run at a time, and wakes during it cause one more", async ({ location }) => {
    const { dispatcher, runs, gate } = await started(location, 5);
    await dispatcher.wake("a");
    await until("the run", () => runs.length);
    for (const thread of ["a", "a", "a", "b"]) await dispatcher.wake(thread);
    await until("the other thread", () => runs.includes("b"));
    gate.resolve();
    await until("the follow-up", () => runs.length === 3);
    await dispatcher.stop();
    expect(runs).toEqual(["a", "b", "a"]);
  });

  test.runIf(engine === "postgres")(
    "a run that died while the clock was ahead is taken over",
    async ({ location, db }) => {
      const dead = await bullQueue(location.url, 1, memoryLog());
      await dead.wake("a");
      await dead.stop();
      const tomorrow = Date.now() + 86_400_000;
      await sql`update bullmq.job set state = 'active', lock_token = 'dead', locked_until_ms = ${tomorrow}`.execute(db);
      await sql`insert into bullmq.meta (queue, field, value) values ('threads', 'stalled-check', ${tomorrow})`.execute(
        db,
      );
      const { dispatcher, runs, gate } = await started(location, 1);
      await until("the takeover", () => runs.length);
      gate.resolve();
      await dispatcher.stop();
      expect(runs).toEqual(["a"]);
    },
  );

  test("a free slot goes to the lowest rank, and a nudge needs none", async ({ location }) => {
    const { dispatcher, runs, nudges, gate } = await started(location, 1);
    await dispatcher.wake("first");
    await until("the run", () => runs.length);
    for (const [thread, rank] of Object.entries({ flood: 500, busy: 20, quiet: 0 }))
      await dispatcher.wake(thread, rank);
    await dispatcher.nudge("first");
    await until("the nudge", () => nudges.length);
    gate.resolve();
    await until("every run", () => runs.length === 4);
    await dispatcher.stop();
    expect([runs, nudges]).toEqual([["first", "quiet", "busy", "flood"], ["first"]]);
  });

  test("stop waits for the runs under way, and starts no more", async ({ location }) => {
    const { dispatcher, runs, active, gate } = await started(location, 1);
    await dispatcher.wake("a");
    await until("the run", () => runs.length);
    await dispatcher.wake("b");
    const activeAtStop = dispatcher.stop().then(() => [...active]);
    // A stop that did not wait for the run would end before this later stop of an idle queue.
    const idle = await queueAt(location, 1);
    await idle.wake("c");
    await idle.stop();
    await setImmediate();
    gate.resolve();
    expect([runs, await activeAtStop]).toEqual([["a"], []]);
  });

  if (engine === "sqlite") {
    test("a run that vacates its slot lets the next start, and still has its thread to itself", async () => {
      const [dispatcher, runs, gate] = [localQueue(1), [], deferred()];
      await dispatcher.start(async (thread, { vacate }) => {
        runs.push(thread);
        vacate();
        await gate.promise;
      });
      for (const thread of ["a", "a", "b"]) await dispatcher.wake(thread);
      await until("the other thread", () => runs.includes("b"));
      expect(runs).toEqual(["a", "b"]);
      gate.resolve();
      await until("the follow-up", () => runs.length === 3);
    });
    return;
  }

  test("a thread that every replica passes on must run in the end", async ({ location }) => {
    const [dispatcher, turns] = [await bullQueue(location.url, 1, memoryLog()), []];
    await dispatcher.start(async (_thread, { pass }) => {
      turns.push(pass ? "passed" : "ran");
      pass?.();
    });
    await dispatcher.wake("a");
    await until("the run", () => turns.includes("ran"));
    await dispatcher.stop();
    expect([turns[0], turns.indexOf("ran")]).toEqual(["passed", turns.length - 1]);
  });

  test("replicas count each other, and find each other again after losing their connections", async ({
    location,
    db,
  }) => {
    const [one, two] = [await started(location, 1), await started(location, 1)];
    await until("the count", () => one.dispatcher.replicas === 2 && two.dispatcher.replicas === 2);
    await sql`select pg_terminate_backend(pid, 5000) from pg_stat_activity
      where datname = current_database() and application_name = 'threadling_nudge'`.execute(db);
    await until("a nudge", () =>
      two.dispatcher.nudge("a").then(
        () => one.nudges.length,
        () => false,
      ),
    );
    await two.dispatcher.stop();
    await until("the count to fall", () => one.dispatcher.replicas === 1);
    await one.dispatcher.stop();
    expect(new Set(one.nudges)).toEqual(new Set(["a"]));
  });

  test("an address with options of its own works", async ({ location }) => {
    const { dispatcher, runs, gate } = await started(
      { url: `${location.url}?options=-c%20statement_timeout%3D60000` },
      1,
    );
    gate.resolve();
    await dispatcher.wake("a");
    await until("the run", () => runs.length);
    await dispatcher.stop();
    expect(runs).toEqual(["a"]);
  });

  test("a replica starts while the database is being dumped", async ({ location, db }) => {
    await (await started(location, 1)).dispatcher.stop();
    await db.transaction().execute(async (dump) => {
      await sql`set local idle_in_transaction_session_timeout = 0`.execute(dump);
      await sql`lock table bullmq.migration in access share mode`.execute(dump);
      const { dispatcher } = await started(location, 1);
      expect(dispatcher.replicas).toBeGreaterThan(0);
      await dispatcher.stop();
    });
  });

  test("replicas share the work, and each hears a nudge", async ({ location }) => {
    const one = await started(location, 1);
    const two = await started(location, 1, one.seen);
    for (const thread of ["a", "a", "b"]) await one.dispatcher.wake(thread);
    await until("both to work", () => one.active.length === 2);
    await two.dispatcher.nudge("a");
    await until("both to hear", () => one.nudges.length === 2);
    expect(one.runs.toSorted()).toEqual(["a", "b"]);
    one.gate.resolve();
    await Promise.all([one.dispatcher.stop(), two.dispatcher.stop()]);
  });
});
