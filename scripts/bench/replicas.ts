import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE } from "../../src/lib/limits.ts";
import { freshDatabase, POSTGRES_URL } from "../../test/support/postgres.ts";
import { until } from "../../test/support/until.ts";
import { startPostgres } from "../soak/postgres.ts";
import { absolute, both, interleave, relative } from "./figures.ts";
import { answering, Rig } from "./rig.ts";

const MODEL_MS = 1000;
const SLOTS = 100;
/** So few that they, and not the machine, are the limit. */
const FEW_SLOTS = 5;

let ownServer;

function processorTime() {
  const total = (field) => cpus().reduce((sum, { times }) => sum + times[field], 0);
  return { busy: total("user") + total("sys") + total("nice") + total("irq"), idle: total("idle") };
}

/** Tasks a second on PostgreSQL, with the three things that can limit them: slots, processors and platform calls. */
export async function replicas(platform, { entry, burst, runs }) {
  const compare = (slots, size) =>
    interleave([3, 1], runs, (count) => onPostgres(platform, entry, (rig) => measure(rig, count, slots, size)));
  const rowsFor = (slots, figures) => [
    relative(
      `Tasks a second with a 1 s model and ${slots} slots each, three replicas beside one`,
      both(figures, "rate"),
      "",
    ),
    relative("… the machine's processors in use, stand-ins and database included", both(figures, "busy"), "%"),
    relative("… platform calls a second", both(figures, "callRate"), ""),
  ];
  return [
    ...rowsFor(SLOTS, await compare(SLOTS, 3 * burst)),
    ...rowsFor(FEW_SLOTS, await compare(FEW_SLOTS, Math.ceil(burst / 2))),
  ];
}

/** From the signal to a replica in mid-request until another has answered in its place. */
export async function takeover(platform, { entry, runs }) {
  const figures = await interleave(["SIGKILL", "SIGSTOP"], runs, (signal) =>
    onPostgres(platform, entry, async (rig) => {
      await rig.warm();
      rig.model.script = answering({ delayMs: MINUTE });
      const asked = rig.model.requests.length;
      const { answered } = rig.open();
      await until("the request", () => rig.model.requests.length > asked);
      rig.model.script = answering();
      await rig.start();
      // The worst moment is just after its lock was renewed, so the moment varies.
      await sleep(Math.random() * 2500);
      const from = performance.now();
      rig.bots[0].signal(signal);
      await answered;
      return { seconds: (performance.now() - from) / 1000 };
    }),
  );
  return ["dead", "frozen"].map((state, n) => {
    const { seconds } = figures[n];
    return absolute(
      `Seconds until a ${state} replica's task is answered by another`,
      [seconds],
      "at most 10",
      seconds <= 10,
    );
  });
}

async function onPostgres(platform, entry, use) {
  if (!POSTGRES_URL) ownServer ??= await startPostgres();
  const database = await freshDatabase(POSTGRES_URL ?? ownServer.url);
  return Rig.with(platform, [entry], ([rig]) => {
    rig.team.env.DATABASE_URL = database.url;
    return use(rig);
  }).finally(database.drop);
}

async function measure(rig, count, slots, size) {
  for (let n = 0; n < count; n++) await rig.warm({ limits: { requestsPerMinute: 100_000, concurrentRuns: slots } });
  // Enough for every replica to have run some.
  await rig.burst(10 * count);
  await rig.quiet();
  rig.model.script = answering({ delayMs: MODEL_MS });

  const [before, calls] = [processorTime(), rig.chat.calls.length];
  const { seconds, tasks } = await rig.burst(size);
  const [after, callRate] = [processorTime(), (rig.chat.calls.length - calls) / seconds];
  const once = await rig.answeredOnce(tasks);
  if (once < size) throw new Error(`${count} replica(s) answered only ${once} of ${size} tasks exactly once.`);
  const busy = after.busy - before.busy;
  return { rate: size / seconds, callRate, busy: (100 * busy) / (busy + after.idle - before.idle) };
}
